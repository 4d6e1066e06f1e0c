"""The Hugging Face hub: search, a repository's files, and their bytes."""

import os
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from samovar.errors import ModelError
from samovar.models.token import TokenStore

_HOSTS = ("huggingface.co", "www.huggingface.co", "hf.co")
_REPO = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)
_TIMEOUT_SECONDS = 20
_RESULTS = 40


class NeedsToken(ModelError):
    """A token, or another token, may be all that is missing."""


class Unreachable(ModelError):
    """The network failed. Trying again may work."""


class Reference(NamedTuple):
    repo: str
    revision: str = "main"
    wanted: str = ""  # a file, a folder or a quantization


class SearchResult(NamedTuple):
    repo: str
    downloads: int
    gated: bool


@dataclass(frozen=True)
class RemoteFile:
    path: str
    size: int
    digest: str  # SHA-256 of the content, or else Git's SHA-1 of it


@dataclass(frozen=True)
class Listing:
    repo: str
    commit: str
    files: tuple[RemoteFile, ...]


def parse_reference(text: str) -> Reference | None:
    """OWNER/NAME, then perhaps /FILE or :QUANTIZATION; or a link to a repository or a file."""
    text = text.strip().removeprefix("hf://")
    if text.partition("/")[0].lower() in _HOSTS:
        text = f"https://{text}"
    if "://" in text:
        try:
            link = urlsplit(text)
        except ValueError:
            return None
        if link.hostname not in _HOSTS:
            return None
        text = link.path
    parts = [unquote(part) for part in text.strip("/").split("/")]
    repo, _, quantization = "/".join(parts[:2]).partition(":")
    if not _REPO.fullmatch(repo) or parts[0] in ("datasets", "spaces", "collections"):
        return None
    if len(parts) > 3 and parts[2] in ("blob", "resolve", "tree"):
        return Reference(repo, parts[3], "/".join(parts[4:]))
    return Reference(repo, wanted="/".join(parts[2:]) or quantization)


class Hub:
    """Every call blocks, and raises ModelError. `HF_ENDPOINT` names a mirror."""

    def __init__(self, tokens: TokenStore | None = None) -> None:
        self.tokens = tokens or TokenStore()
        self._endpoint = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")

    def search(self, words: str) -> list[SearchResult]:
        query = {"search": words, "filter": "gguf", "sort": "downloads", "limit": _RESULTS}
        with self._asking(None) as headers:
            found = self._get("/api/models", headers, query | {"expand": ["downloads", "gated"]})
            return [
                SearchResult(each["id"], int(each.get("downloads", 0)), bool(each.get("gated")))
                for each in found.json()
            ]

    def listing(self, repo: str, revision: str = "main") -> Listing:
        with self._asking(repo) as headers:
            place = "" if revision == "main" else f"/revision/{quote(revision, safe='')}"
            commit = str(self._get(f"/api/models/{repo}{place}", headers).json()["sha"])
            files = []
            page = self._get(f"/api/models/{repo}/tree/{commit}", headers, {"recursive": True})
            while True:
                files += [_remote_file(each) for each in page.json() if each["type"] == "file"]
                if not (following := page.links.get("next")):
                    return Listing(repo, commit, tuple(files))
                link = urlsplit(following["url"])
                page = self._get(f"{link.path}?{link.query}", headers)

    def read(
        self, repo: str, commit: str, path: str, start: int = 0
    ) -> Generator[bytes, None, None]:
        """The file from byte `start` on. hf_hub_download throws a partial file away."""
        from huggingface_hub import get_session, hf_hub_url

        with self._asking(repo) as headers:
            url = hf_hub_url(repo, path, revision=commit, endpoint=self._endpoint)
            if start:
                headers |= {"Range": f"bytes={start}-", "Accept-Encoding": "identity"}
            # The client drops the token when it follows a redirect to the storage host.
            with get_session().stream("GET", url, headers=headers, timeout=_TIMEOUT_SECONDS) as got:
                self._check(got)
                surplus = 0 if got.status_code == 206 else start  # a proxy may ignore the range
                for chunk in got.iter_bytes():
                    yield chunk[surplus:]
                    surplus = max(0, surplus - len(chunk))

    def _get(self, path: str, headers: dict[str, str], query: Any = None) -> Any:
        # HfApi's lists have no timeout, and retry for half a minute before they report a failure.
        from huggingface_hub import get_session

        url = self._endpoint + path
        got = get_session().get(url, headers=headers, params=query, timeout=_TIMEOUT_SECONDS)
        self._check(got)
        return got

    @staticmethod
    def _check(response: Any) -> None:
        from huggingface_hub import hf_raise_for_status

        hf_raise_for_status(response)

    @contextmanager
    def _asking(self, repo: str | None) -> Iterator[dict[str, str]]:
        """Gives a request's headers, and puts its failure into words."""
        from httpx2 import HTTPError
        from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

        headers = {"User-Agent": "samovar"}
        if token := self.tokens.get():
            headers["Authorization"] = f"Bearer {token}"
        try:
            yield headers
        except HfHubHTTPError as error:
            raise _refusal(error.response, repo, token is not None) from error
        except OfflineModeIsEnabled as error:
            raise ModelError("HF_HUB_OFFLINE is set, so Samovar stays off the network.") from error
        except HTTPError as error:
            raise Unreachable(
                f"Cannot reach {urlsplit(self._endpoint).hostname}. Check that this computer is "
                f"online ({str(error).rstrip('.') or type(error).__name__})."
            ) from error
        except (ValueError, LookupError, TypeError) as error:
            raise ModelError(
                "The answer did not come from the hub. Does this network want you to sign in?"
            ) from error


def _remote_file(entry: dict[str, Any]) -> RemoteFile:
    stored = entry.get("lfs") or entry
    return RemoteFile(entry["path"], int(stored["size"]), stored["oid"])


def _refusal(response: Any, repo: str | None, has_token: bool) -> ModelError:
    status, code = response.status_code, response.headers.get("X-Error-Code")
    subject = repo or "its search"
    if status == 401 and has_token:
        return NeedsToken("The hub rejected your token. It may have expired or been revoked.")
    if status == 401 and code == "GatedRepo":
        return NeedsToken(
            f"{repo} is gated. Accept its terms at huggingface.co/{repo}, and give Samovar a token."
        )
    if status == 401:  # the hub does not tell a stranger which it is
        return NeedsToken(
            f"The hub has no public {subject}. If it is private, give Samovar a token."
        )
    if status == 403 and code == "GatedRepo":
        return NeedsToken(f"Your account has no access to {repo}. Ask at huggingface.co/{repo}.")
    if status == 403:
        return ModelError(f"The hub, or a proxy on the way, forbids access to {subject}.")
    if status == 404 and code in ("EntryNotFound", "RevisionNotFound"):
        return ModelError(f"{repo} has no such file or revision any more.")
    if status == 404:
        return ModelError(f"The hub cannot find {subject}. Check the spelling.")
    if status == 429:
        wait = response.headers.get("Retry-After", "")
        when = f"{wait} seconds" if wait.isdecimal() else "a few minutes"
        return ModelError(f"The hub has had too many requests from here. Try again in {when}.")
    failure = Unreachable if status >= 500 else ModelError
    return failure(f"The hub failed to answer (HTTP {status}). Try again later.")
