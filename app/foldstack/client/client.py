"""The client, which joins the methods of every feature."""

from foldstack.client.jobs import JobMethods
from foldstack.client.keys import KeyMethods
from foldstack.client.models import ModelMethods
from foldstack.client.monitor import MonitorMethods
from foldstack.client.predictions import PredictionMethods


class Client(PredictionMethods, MonitorMethods, ModelMethods, KeyMethods, JobMethods):
    """A client of a Foldstack service.

    `url` defaults to FOLDSTACK_URL and `api_key` to FOLDSTACK_API_KEY. A model is a name, which
    means its live version, or `name@version`, or an id. Data is a data frame, a file's path, or a
    dataset, or its id.
    """
