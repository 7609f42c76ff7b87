# One container, on port 8000:
#   docker compose up
# PostgreSQL, an API on port 8001, and any number of workers:
#   docker compose --profile cluster up --scale worker=3 api worker

x-foldstack: &foldstack
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s

x-access: &access
  # With no key here, one is made: docker compose exec -T foldstack cat /data/api-key
  FOLDSTACK_API_KEY: ${FOLDSTACK_API_KEY:-}
  FOLDSTACK_PREDICT_KEY: ${FOLDSTACK_PREDICT_KEY:-}
  FOLDSTACK_CORS_ORIGINS: ${FOLDSTACK_CORS_ORIGINS:-}

x-cluster: &cluster
  <<: *foldstack
  profiles: [cluster]
  volumes: ["cluster-files:/data"]
  depends_on:
    postgres:
      condition: service_healthy

x-database: &database
  FOLDSTACK_DATABASE_URL: postgresql://foldstack@postgres/foldstack
  PGPASSWORD: ${POSTGRES_PASSWORD:-foldstack} # In the URL, an @ or a % would need encoding.

services:
  foldstack:
    <<: *foldstack
    environment: *access
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["data:/data"]

  api:
    <<: *cluster
    environment:
      <<: [*access, *database]
      FOLDSTACK_JOB_WORKERS: 0
    ports: ["127.0.0.1:8001:8000"]

  worker:
    <<: *cluster
    command: worker
    environment: *database
    healthcheck:
      disable: true # it has no port; the API's /ready counts the workers

  postgres:
    image: postgres:17
    profiles: [cluster]
    restart: unless-stopped
    environment:
      POSTGRES_USER: foldstack
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-foldstack}
    volumes: ["cluster-records:/var/lib/postgresql/data"]
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "foldstack"]
      interval: 2s
      retries: 30

volumes:
  data:
  cluster-files:
  cluster-records:
