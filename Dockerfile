FROM python:3.11-slim-bookworm AS build

WORKDIR /source
COPY . .
RUN python -m venv /opt/foldstack \
    && /opt/foldstack/bin/pip install --no-cache-dir -c constraints.txt ".[s3,dask]"

FROM python:3.11-slim-bookworm

# LightGBM needs OpenMP. A container that is given another user id runs in group 0.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home foldstack \
    && install -d -o foldstack -g 0 -m 770 /data \
    && install -d -o foldstack -m 755 /var/cache/foldstack
COPY --from=build /opt/foldstack /opt/foldstack

USER 10001
WORKDIR /data
ENV PATH=/opt/foldstack/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/foldstack \
    FOLDSTACK_HOST=0.0.0.0 \
    FOLDSTACK_PORT=8000 \
    FOLDSTACK_DATA_DIR=/data

# Compile the numba code now. On another kind of processor, the first start compiles it again.
RUN python -P -c "from ensemble_core import training; training.warm()"

VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=120s \
    CMD ["python", "-P", "-c", "import urllib.request as r; from foldstack.settings import Settings; r.urlopen(f'http://127.0.0.1:{Settings().port}/health')"]
ENTRYPOINT ["foldstack"]
CMD ["serve"]
