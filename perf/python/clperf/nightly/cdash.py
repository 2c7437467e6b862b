"""Sends CTest's XML files to CDash, through a spool that keeps what could not be sent."""

import hashlib
import http.client
import json
import os
import shutil
import time
import urllib.error
import urllib.parse
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

from clperf.model.errors import ClperfError, UsageError
from clperf.system import files

PARTS = ["Update.xml", "Configure.xml", "Build.xml", "Test.xml", "Notes.xml", "Done.xml"]
ATTEMPTS = 3
TIMEOUT = 120
LONGEST_REPLY = 1 << 16


class SubmissionError(ClperfError):
    def __init__(self, message: str, *, lasting: bool = False, about_file: bool = False) -> None:
        super().__init__(message)
        self.lasting = lasting
        """Trying again now cannot help."""
        self.about_file = about_file
        """The server may still take other runs."""


def take_token(file: Path | None) -> str:
    """Removes the token from the environment, so that no child process can print it."""
    token = os.environ.pop("CLPERF_CDASH_TOKEN", "")
    token = (files.read_text(file) if file else token).strip()
    if not all("!" <= letter <= "~" for letter in token) or (file and not token):
        raise UsageError(f"{file or 'CLPERF_CDASH_TOKEN'} does not hold a token on one line")
    return token


def checked_url(text: str) -> str:
    try:
        parts = urllib.parse.urlsplit(text.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if usable and parts.username is not None:
        raise UsageError("the submit URL holds a user name; use CLPERF_CDASH_TOKEN instead")
    if not usable or "project" not in urllib.parse.parse_qs(parts.query):
        raise UsageError("the submit URL must look like https://HOST/submit.php?project=NAME")
    safe = "/%&=+"
    path, query = urllib.parse.quote(parts.path, safe), urllib.parse.quote(parts.query, safe)
    return parts._replace(path=path, query=query, fragment="").geturl()


def _site(folder: Path) -> dict[str, str]:
    """The attributes that name the build, which every part but Update.xml repeats."""
    for name in PARTS[1:-1]:
        if (folder / name).exists():
            try:
                return dict(ElementTree.parse(folder / name).getroot().attrib)
            except ElementTree.ParseError as error:
                raise SubmissionError(f"{folder / name}: {error}", about_file=True) from None
    raise SubmissionError(f"{folder} holds none of CTest's files", about_file=True)


def write_notes(folder: Path, notes: dict[str, str]) -> None:
    root = ElementTree.Element("Site", _site(folder))
    listed = ElementTree.SubElement(root, "Notes")
    for name, text in notes.items():
        note = ElementTree.SubElement(listed, "Note", Name=files.xml_text(name))
        ElementTree.SubElement(note, "Time").text = str(int(time.time()))
        ElementTree.SubElement(note, "DateTime").text = time.strftime("%b %d %H:%M %Z")
        ElementTree.SubElement(note, "Text").text = files.xml_text(text)
    files.write_atomically(folder / "Notes.xml", ElementTree.tostring(root, encoding="utf-8"))


def _build_id(reply: bytes) -> str:
    """A status of 200 alone means nothing: a login page has it too."""
    try:
        root = ElementTree.fromstring(reply)
    except ElementTree.ParseError:
        root = ElementTree.Element("other")
    if root.tag != "cdash":
        raise SubmissionError("the reply is not from CDash; is it a login page?", lasting=True)
    status, build_id = (root.findtext(name, "").strip() for name in ("status", "buildId"))
    if status == "OK" and "database is unavailable" in root.findtext("message", "").lower():
        raise SubmissionError("CDash's database is unavailable")
    if status != "OK" or not build_id.isdecimal() or int(build_id) == 0:
        said = f"{status} {root.findtext('message', '')}".strip()
        raise SubmissionError(f'CDash gave no build id: "{said}"', about_file=True)
    return build_id


def _refusal(error: urllib.error.HTTPError) -> SubmissionError:
    try:
        reason = str(json.loads(error.read(LONGEST_REPLY))["description"])
    except (ValueError, KeyError, TypeError, OSError, http.client.HTTPException):
        reason = str(error.reason)
    # CDash answers 400 to a checksum that does not match, as after damage on the way.
    passing = error.code in (400, 408, 429) or error.code >= 500
    about_file = error.code in (400, 413, 500)
    return SubmissionError(
        f"HTTP {error.code}: {reason}", lasting=not passing, about_file=about_file
    )


@dataclass(frozen=True)
class Server:
    url: str
    token: str = field(repr=False)
    retry_delay: float

    def _put_once(self, query: dict[str, str], data: bytes) -> str:
        digest = hashlib.md5(data, usedforsecurity=False).hexdigest()
        url = f"{self.url}&{urllib.parse.urlencode(query | {'MD5': digest})}"
        # urllib follows no redirect of a PUT, so the token goes to this server alone.
        request = urllib.request.Request(url, data, {"Content-Type": "text/xml"}, method="PUT")
        if self.token:
            request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=TIMEOUT) as reply:
                return _build_id(reply.read(LONGEST_REPLY))
        except urllib.error.HTTPError as error:
            raise _refusal(error) from None
        except (OSError, http.client.HTTPException) as error:
            raise SubmissionError(f"no answer: {getattr(error, 'reason', error)}") from None

    def put(self, site: dict[str, str], name: str, data: bytes) -> str:
        """Returns the build id."""
        query = {
            "FileName": "___".join(
                [site["Name"], site["BuildName"], site["BuildStamp"], "XML", name]
            ),
            "build": site["BuildName"],
            "site": site["Name"],
            "stamp": site["BuildStamp"],
        }
        attempt = 0
        while True:
            try:
                return self._put_once(query, data)
            except SubmissionError as error:
                attempt += 1
                if error.lasting or attempt == ATTEMPTS:
                    said = str(error).replace(self.token, "***") if self.token else str(error)
                    raise SubmissionError(f"{name}: {said}", about_file=error.about_file) from None
                time.sleep(self.retry_delay * attempt)


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, run: Path) -> None:
        draft = self.folder / f".{run.name}"
        if (self.folder / run.name).exists():
            return
        with files.writing(draft):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            for part in (run / name for name in PARTS if (run / name).exists()):
                shutil.copy(part, draft)
            draft.rename(self.folder / run.name)

    def waiting(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("[!.]*/"))

    def send(self, run: Path, server: Server) -> str:
        """Returns the build id. CDash would count a part twice, so each is marked once sent."""
        site, build_id = _site(run), ""
        for name in PARTS:
            mark = run / f"{name}.sent"
            if name == "Done.xml" and not mark.exists():
                done = f"<Done><buildId>{build_id}</buildId><time>{int(time.time())}</time></Done>"
                files.write_atomically(run / name, done)
            if (run / name).exists() and not mark.exists():
                files.write_atomically(mark, server.put(site, name, (run / name).read_bytes()))
            build_id = files.read_text(mark) if mark.exists() else build_id
        shutil.rmtree(run.rename(run.with_name(f".{run.name}")))
        return build_id
