"""Asks a service with real clients, and prints what they made of it. Needs MLServer's Python."""

import json
import sys
from http.client import HTTPConnection

import numpy as np
import pandas as pd
import tritonclient.http as triton
from mlserver.codecs import NumpyCodec, PandasCodec, StringCodec
from mlserver.types import InferenceResponse, RequestOutput
from tritonclient.utils import InferenceServerException, np_to_triton_dtype


def tensor(name, values, binary=True):
    made = triton.InferInput(name, values.shape, np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(values, binary_data=binary)


def with_triton(address):
    client = triton.InferenceServerClient(address)
    columns = {
        "plan": np.array([["basic"], ["plus"], [""]], dtype=object),
        "tenure": np.array([[3], [55.5], [np.nan]], dtype=np.float32),
    }
    inputs = [tensor(name, values) for name, values in columns.items()]
    binary = client.infer("classifier", inputs, model_version="1", request_id="first")
    plain = client.infer(
        "classifier",
        [tensor(name, values[:2], binary=False) for name, values in columns.items()],
        outputs=[triton.InferRequestedOutput("predict", binary_data=False)],
    )
    packed = client.infer("classifier", inputs, request_compression_algorithm="gzip")
    matrix = client.infer("regressor", [tensor("input-0", np.array([[1, 2], [0, -1]]))])
    try:
        error = client.infer("classifier", inputs[:1])
    except InferenceServerException as raised:
        error = raised.message()
    return {
        "ready": [
            client.is_server_live(),
            client.is_server_ready(),
            client.is_model_ready("classifier", "1"),
            client.is_model_ready("classifier", "9"),
        ],
        "extensions": client.get_server_metadata()["extensions"],
        "inputs": [each["name"] for each in client.get_model_metadata("classifier")["inputs"]],
        "id": binary.get_response()["id"],
        "labels": [label.decode() for label in binary.as_numpy("predict").ravel()],
        "probabilities": binary.as_numpy("predict_proba").tolist(),
        "plain": plain.as_numpy("predict").ravel().tolist(),
        "packed": packed.as_numpy("predict_proba").tolist(),
        "matrix": matrix.as_numpy("predict").ravel().tolist(),
        "error": error,
    }


def with_mlserver(address, rows):
    def infer(request):
        connection = HTTPConnection(address, timeout=60)
        connection.request("POST", "/v2/models/classifier/infer", json.dumps(request.model_dump()))
        reply = connection.getresponse()
        assert reply.status == 200, reply.read()
        return InferenceResponse.model_validate_json(reply.read())

    # The codec can encode neither pandas's `str` dtype nor a gap in text.
    frame = pd.DataFrame(rows).fillna({"plan": ""}).astype({"plan": object})
    objects = PandasCodec.encode_request(frame.astype(object), use_bytes=False)
    request = PandasCodec.encode_request(frame, use_bytes=False)
    labels, probabilities = infer(request).outputs
    request.outputs = [RequestOutput(name="predict")]
    return {
        "labels": StringCodec.decode_output(labels),
        "probabilities": NumpyCodec.decode_output(probabilities).tolist(),
        "objects": NumpyCodec.decode_output(infer(objects).outputs[1]).tolist(),
        "frame": PandasCodec.decode_response(infer(request))["predict"].tolist(),
    }


if __name__ == "__main__":
    address, rows = sys.argv[1], json.loads(sys.argv[2])
    print(json.dumps([with_triton(address), with_mlserver(address, rows)]))
