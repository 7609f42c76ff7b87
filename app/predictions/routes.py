import orjson
from fastapi import APIRouter, Request, Response
from pydantic import Field

from app.routing import JsonRoute
from ensemble_core.answer import Options

router = APIRouter(tags=["predictions"], route_class=JsonRoute)


class Rows(Options):
    model: str
    rows: list[dict] = Field(min_length=1)


@router.post("/predict")
async def predict(body: Rows, request: Request) -> Response:
    served = await request.app.state.leases.get(body.model)
    answer = served.model.answer(served.model.schema.encode_rows(body.rows), body)
    reply = {"model": served.id} | {k: v for k, v in vars(answer).items() if v is not None}
    content = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, media_type="application/json")
