"""The one way that files reach the Hub: a fixed list, one commit, private unless asked otherwise."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, ModelCard, ModelInfo, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RepositoryNotFoundError
from huggingface_hub.utils import validate_repo_id

from ..artifacts.folder import ONNX_FILE, RECORD_FILE, WEB_ONNX_FILE
from ..errors import MimicError, first_line
from .ownership import OTHER_CARD, README, is_our_card

_MODEL_FILES = ("config.json", "model.safetensors", "preprocessor_config.json", ONNX_FILE, WEB_ONNX_FILE, RECORD_FILE)
_REFUSALS = {
    401: "the Hub did not accept the token; run `hf auth login`",
    403: "the token may not write to {repository}",
    429: "the Hub's rate limit was reached; try again later",
}
logger = logging.getLogger(__name__)


def _publishable() -> list[str]:
    from ..models.families import FAMILIES  # it loads torch, which a refused push need not wait for

    return [*_MODEL_FILES, *dict.fromkeys(name for family in FAMILIES for name in family.code_files)]


def published_files(folder: Path) -> dict[str, Path]:
    return {name: folder / name for name in (*_publishable(), README) if (folder / name).is_file()}


def require_valid_id(repository: str) -> None:
    try:
        validate_repo_id(repository)
    except HFValidationError as error:
        raise MimicError(f"{repository!r} is not a repository id; write it as user/name") from error


def check_destination(repository: str, public: bool, token: str | None) -> ModelInfo | None:
    """Refuse a push that cannot or must not happen, changing nothing. Return the repository, if it exists."""
    require_valid_id(repository)
    if not (token or get_token()):
        raise MimicError("there is no Hub token; run `hf auth login` or set HF_TOKEN")
    with _hub_errors(repository):
        api = HfApi(token=token)
        try:
            found = api.model_info(
                repository if "/" in repository else f"{api.whoami()['name']}/{repository}", timeout=30
            )
        except RepositoryNotFoundError:
            return None
    if not found.private and not public:
        raise MimicError(
            f"{repository} is public; pushing to it needs --public (in Python: public=True, or hub_private_repo=False)"
        )
    return found


def upload(folder: Path, repository: str, public: bool, token: str | None, message: str) -> str:
    """Commit the folder's published files and return the repository's address."""
    found, files = check_destination(repository, public, token), published_files(folder)
    present = {file.rfilename for file in (found and found.siblings) or []}
    with _hub_errors(repository):
        api = HfApi(token=token)
        _require_valid_card(files[README])  # first, so that a refusal leaves no empty repository
        if found and README in present and not _holds_our_card(api, found):
            logger.warning("the README of %s is not our card, so it stays; the card is in %s", repository, OTHER_CARD)
            files[OTHER_CARD] = files.pop(README)
        # An earlier model's ONNX file or record would be taken for this one's.
        outdated = present & set(_publishable()) - files.keys()
        address = api.create_repo(repository, private=not public, exist_ok=True)
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, file) for name, file in files.items()),
            *map(CommitOperationDelete, sorted(outdated)),
        ]
        api.create_commit(address.repo_id, operations, commit_message=message)
    if found and found.private and public:
        logger.warning("%s was private, and stays so; make it public in its settings: %s/settings", repository, address)
    return str(address)


def _require_valid_card(card: Path) -> None:
    try:
        ModelCard.load(card).validate()
    except ValueError as error:
        raise MimicError(f"the Hub refused the model's card: {' '.join(str(error).split())}") from error


def _holds_our_card(api: HfApi, repository: ModelInfo) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        return is_our_card(Path(api.hf_hub_download(repository.id, README, local_dir=folder)).read_bytes())


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except MimicError:
        raise
    except HfHubHTTPError as error:
        refusal = _REFUSALS.get(error.response.status_code)
        message = refusal.format(repository=repository) if refusal else f"the Hub refused the push: {first_line(error)}"
        raise MimicError(message) from error
    except Exception as error:  # the client's HTTP library differs between its releases
        raise MimicError(f"the push to the Hub failed: {first_line(error)}; check the network") from error
