from foldstack.models.registry import SUMMARY_FIELDS
from foldstack.models.schemas import ModelSummary


def test_a_record_keeps_the_fields_that_lists_show():
    assert set(SUMMARY_FIELDS) == set(ModelSummary.model_fields)
