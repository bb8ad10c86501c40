from starlette.responses import Response

from oxagen_curator.ui.visit import Visit


def hosts(visit: Visit) -> Response:
    return visit.page("hosts.html", hosts=visit.curator.list_hosts())
