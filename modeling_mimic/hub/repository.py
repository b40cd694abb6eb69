"""The one way that files reach the Hub: a fixed list, one commit, private unless asked otherwise."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_token
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RepositoryNotFoundError
from huggingface_hub.utils import validate_repo_id

from ..artifacts.folder import ONNX_FILE, RECORD_FILE
from ..errors import MimicError, first_line

_MODEL_FILES = ("config.json", "model.safetensors", "preprocessor_config.json", ONNX_FILE, RECORD_FILE, "README.md")
_REFUSALS = {
    401: "the Hub did not accept the token; run `hf auth login`",
    403: "the token may not write to {repository}",
    429: "the Hub's rate limit was reached; try again later",
}


def _publishable() -> list[str]:
    from ..models.families import FAMILIES  # it loads torch, which a refused push need not wait for

    return [*_MODEL_FILES, *dict.fromkeys(name for family in FAMILIES for name in family.code_files)]


def published_files(folder: Path) -> list[Path]:
    return [folder / name for name in _publishable() if (folder / name).is_file()]


def require_valid_id(repository: str) -> None:
    try:
        validate_repo_id(repository)
    except HFValidationError as error:
        raise MimicError(f"{repository!r} is not a repository id; write it as user/name") from error


def check_destination(repository: str, public: bool, token: str | None) -> set[str]:
    """Refuse a push that cannot or must not happen, changing nothing. Return the files that are there now."""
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
            return set()
    if not found.private and not public:
        raise MimicError(
            f"{repository} is public; pushing to it needs --public (in Python: public=True, or hub_private_repo=False)"
        )
    return {file.rfilename for file in found.siblings or []}


def upload(folder: Path, repository: str, public: bool, token: str | None, message: str) -> str:
    """Commit the folder's published files and return the repository's address."""
    present = check_destination(repository, public, token)
    files = published_files(folder)
    # An earlier model's ONNX file or record would be taken for this one's. A card is its owner's text, and stays.
    outdated = present & set(_publishable()) - {file.name for file in files} - {"README.md"}
    with _hub_errors(repository):
        api = HfApi(token=token)
        address = api.create_repo(repository, private=not public, exist_ok=True)
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(file.name, file) for file in files),
            *map(CommitOperationDelete, sorted(outdated)),
        ]
        api.create_commit(address.repo_id, operations, commit_message=message)
    return str(address)


@contextmanager
def _hub_errors(repository: str) -> Iterator[None]:
    try:
        yield
    except HfHubHTTPError as error:
        refusal = _REFUSALS.get(error.response.status_code)
        message = refusal.format(repository=repository) if refusal else f"the Hub refused the push: {first_line(error)}"
        raise MimicError(message) from error
    except Exception as error:  # the client's HTTP library differs between its releases
        raise MimicError(f"the push to the Hub failed: {first_line(error)}; check the network") from error
