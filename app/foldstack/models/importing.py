"""Adding a model file from elsewhere as a name's next version. This runs in an offload process."""

from pathlib import Path

from ensemble_core.errors import InputError, ModelFileError
from ensemble_core.model.file import refusing_damage
from ensemble_core.model.model import load
from foldstack.models import promotion, registry
from foldstack.models.schemas import ImportQuery
from foldstack.services import Services
from foldstack.store.records import KeyIdentity


def add(services: Services, upload: Path, query: ImportQuery, key: KeyIdentity | None) -> str:
    """Return the new version's id. A version that may not go live as asked is not added."""
    try:
        with refusing_damage():
            loaded = load(upload)
            loaded.outputs(loaded.typical)  # A version that cannot predict must not go live.
            report = loaded.report.model_dump(mode="json")
    except ModelFileError as error:
        raise InputError(str(error)) from error
    model = registry.new_record(report, upload, key)
    sources = {model.model_key: upload}
    with registry.adding(services, model, query.name, query.promote, sources) as (session, name):
        if query.promote or name.live_version is None:
            promotion.make_live(session, name, model, query.force, key)
    return model.id
