"""Tells someone how a run went, through Apprise. Nothing here can fail a run, or show a URL."""

import datetime
import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from recmetrics_spark.config.job import JobConfig
from recmetrics_spark.config.notify import url_places
from recmetrics_spark.config.secrets import without_credentials
from recmetrics_spark.errors import ConfigError
from recmetrics_spark.present import messages
from recmetrics_spark.present.terminal import printable
from recmetrics_spark.store.results import ResultStore
from recmetrics_spark.tables import Night

if TYPE_CHECKING:
    from apprise import NotifyBase

log = logging.getLogger(__name__)

# On these, any message opens or closes an incident, so good news is kept from them.
_PAGERS = {
    "betterstack", "firehydrant", "goalert", "ilert", "incidentio", "jira", "opsgenie", "opsimate",
    "pagerduty", "pagertree", "signl4", "spike", "splunk", "squadcast", "xmatters",
}  # fmt: skip


class Notifier:
    """Gathers a run's news and sends it as one message on leaving, so that a backfill does not flood a channel."""

    def __init__(self, config: JobConfig, date: datetime.date) -> None:
        self._config = config
        # The night being run, which a failure is put down to.
        self.date = date
        self._news: list[messages.Message] = []
        # Now, so that a mistake shows on a quiet night and not only on the one that needs a message.
        self._services = _services(config.notify)

    def add(self, night: Night) -> None:
        if self._services:
            output = self._config.output
            report = ResultStore(output.path).report_location(self.date) if output else None
            self._news += filter(None, [messages.of_night(night, report)])

    def add_failure(self, error: Exception) -> None:
        self._news.append(messages.of_failure(error, self.date))

    def __enter__(self) -> "Notifier":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception):
            self.add_failure(error)
        if self._news:
            _send(self._services, self._config.title, messages.combined(self._news))


@contextmanager
def telling_if_invalid(config: Mapping[str, Any]) -> Iterator[None]:
    """Sends a ConfigError, for which the config needs no more than a sound `notify`."""
    try:
        yield
    except ConfigError as error:
        with suppress(ValueError):
            services = _services(url_places(config.get("notify", [])))
            _send(services, config.get("title"), messages.of_failure(error, None))
        raise


def _services(places: list[str]) -> list[tuple[str, "NotifyBase"]]:
    """Each service, with the place that holds its URL."""
    if not places:
        return []
    if not find_spec("apprise"):
        log.warning("Nobody will be notified: `notify` needs Apprise. Install recmetrics-spark[notify].")
        return []
    from apprise import Apprise

    services = []
    for place in places:
        found, urls, is_valid = Apprise(), "", False
        with _unheard():
            urls = _urls_in(place).strip()
            is_valid = found.add(urls)
        if not is_valid:
            problem = "holds a URL that Apprise cannot read" if urls else "is not set, or cannot be read"
            log.warning("notify: %s %s. Give it a URL such as slack://A/B/C.", place, problem)
        services += [(place, service) for service in found]
    return services


def _urls_in(place: str) -> str:
    if "/" not in place:
        return os.environ.get(place, "")
    from databricks.sdk.runtime import dbutils

    _, scope, key = place.split("/")
    return dbutils.secrets.get(scope, key)


def _send(services: list[tuple[str, "NotifyBase"]], heading: str | None, message: messages.Message) -> None:
    texts = [f"{heading or 'recmetrics-spark'}: {message.title}", *message.lines]
    title, *lines = (messages.without_mentions(without_credentials(printable(text))) for text in texts)
    for place, service in services:
        is_pager = type(service).__module__.rpartition(".")[2] in _PAGERS
        if is_pager and not message.is_bad:
            continue
        if not _deliver(service, title, "\n".join(lines), "failure" if message.is_bad else "success"):
            log.warning("The notification to %s was not delivered. Check its URL, and the network.", place)


def _deliver(service: "NotifyBase", title: str, body: str, kind: str) -> bool:
    from apprise import Apprise, OverflowMode

    # Unless its URL says otherwise. By default Apprise sends a long text whole, for the service to refuse.
    vars(service).setdefault("overflow_mode", OverflowMode.TRUNCATE)
    with _unheard():
        return bool(Apprise(service).notify(body, title, notify_type=kind, body_format="text"))
    return False


@contextmanager
def _unheard() -> Iterator[None]:
    """Apprise and the clients below it put URLs in their logs and exceptions."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        with suppress(Exception):
            yield
    finally:
        logging.disable(level)
