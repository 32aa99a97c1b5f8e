"""Pictures on their way into the study, and out of it to a model."""

import base64
import hashlib
import io
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from PIL import Image
from sqlalchemy.orm import Session

from annotate_app.db.models import File
from annotate_app.formats import pictures
from annotate_app.limits import MB
from annotate_app.loop.jobs import Failure
from annotate_app.study.folder import StudyFolder
from annotate_app.study.storage import image_files

# The OpenAI API takes PNG, JPEG, WebP and GIF of up to 20 MB, and scales them to fit 2048 px.
MAX_SIDE, MAX_BYTES = 2048, 20 * MB
_Value = TypeVar("_Value")


def as_png(picture: Image.Image) -> bytes:
    picture.save(stream := io.BytesIO(), "PNG", compress_level=3)
    return stream.getvalue()


def _mime_if_plain(content: bytes, side: int) -> str | None:
    """The type of a file that any decoder shows as raters see it."""
    with Image.open(io.BytesIO(content)) as image:
        tricky = {"icc_profile", "exif", "transparency", "xmp"} & image.info.keys()
        small = max(image.size) <= side and len(content) <= MAX_BYTES
        plain = image.format in ("PNG", "JPEG") and image.mode == "RGB" and not tricky
        return image.get_format_mimetype() if plain and small and b"eXIf" not in content else None


@dataclass(frozen=True)
class Picture:
    """A stored file. One that has gone or changed fails its job."""

    path: Path
    sha256: str

    @classmethod
    def of(cls, study: StudyFolder, file: File) -> "Picture":
        return cls(study.folder / file.path, file.sha256)

    def _read(self, use: Callable[[bytes], _Value]) -> _Value:
        try:
            return use(image_files.read_stored(self.path, self.sha256))
        except FileNotFoundError:
            raise Failure(f"the file {self.path.name} is missing") from None
        except pictures.Unreadable as error:
            raise Failure(f"the file {self.path.name} is {error}") from None

    def load(self, side: int | None = None) -> Image.Image:
        picture = self._read(lambda content: pictures.decode(io.BytesIO(content)))
        picture.thumbnail((side, side) if side else picture.size)
        return picture

    def data_url(self, side: int = MAX_SIDE) -> str:
        mime, content = self._read(lambda content: (_mime_if_plain(content, side), content))
        content = content if mime else as_png(self.load(side))
        return f"data:{mime or 'image/png'};base64,{base64.b64encode(content).decode()}"


def write_file(study: StudyFolder, content: bytes) -> File:
    """Put a picture in the image folder. `add_file` then makes it known, with what refers to it."""
    picture, sha256 = pictures.decode(io.BytesIO(content)), hashlib.sha256(content).hexdigest()
    with Image.open(io.BytesIO(content)) as image:
        path = image_files.stored_name(sha256, Path(f"picture.{image.format}"))
    image_files.write(study.folder / path, content)
    size = {"width": picture.width, "height": picture.height}
    return File(sha256=sha256, pixels=image_files.pixel_hash(picture), path=path, **size)


def add_file(session: Session, file: File) -> str:
    session.merge(file)
    session.flush()
    return file.sha256
