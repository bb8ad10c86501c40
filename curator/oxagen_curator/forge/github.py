"""Pull requests on GitHub or GitHub Enterprise."""

from oxagen_curator.forge.hosted import HostedForge, Pull


class GitHubForge(HostedForge):
    def _search(self, branch: str, state: str) -> list[Pull]:
        head = f"{self._name.partition('/')[0]}:{branch}"
        found = self._api.get(f"/repos/{self._name}/pulls", head=head, state=state, sort="created", direction="desc")
        return self._read(list[Pull], found)
