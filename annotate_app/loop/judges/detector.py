"""An open-vocabulary detector as judge, with a classifier on each crop for its colour."""

from functools import partial
from typing import Any

import torch
import transformers
from PIL import Image

from annotate_app.errors import AnnotateError
from annotate_app.formats.geneval import Test, tests_of
from annotate_app.loop import weights
from annotate_app.loop.jobs import Failure
from annotate_app.loop.judges import box_rules
from annotate_app.loop.judges.base import Answer, JudgeInput, Work
from annotate_app.loop.pictures import Picture
from annotate_app.loop.settings import JudgeSettings
from annotate_app.protocol import Protocol
from annotate_app.records import SCORED, Origin

ALL_CORRECT = "correct"  # the row of the geneval and viscog protocols
_COLOURS = "red orange yellow green blue purple pink brown black white".split()  # noqa: SIM905
_QUERY_TOKENS = 16


class Detector:
    def __init__(self, settings: JudgeSettings, protocol: Protocol) -> None:
        self._settings, self._scale = settings, protocol.scale
        self._device = weights.device_of(settings.device)
        self._finder = self._load(
            str(settings.model), transformers.AutoModelForZeroShotObjectDetection, "a detector"
        )
        if not self._finder[0].config.model_type.startswith("owl"):
            raise AnnotateError(f"{settings.model} is not an OWL-ViT or OWLv2 detector.")
        self._namer = self._load(
            settings.colour_model,
            transformers.AutoModelForZeroShotImageClassification,
            "a classifier",
        )
        self.revision = weights.revision(settings.model, settings.colour_model)

    def _load(self, name: str, kind: Any, what: str) -> tuple[Any, Any]:
        with weights.loading(name, what):
            model = kind.from_pretrained(name).to(self._device).eval()
            return model, transformers.AutoProcessor.from_pretrained(name)

    def find(self, picture: Image.Image, things: list[str]) -> dict[str, list[box_rules.Box]]:
        """Each box goes to the one thing that fits it best."""
        model, processor = self._finder
        # Both families take a square, one by stretching and one by padding. Neither then matters.
        square = Image.new("RGB", (side := max(picture.size), side), "grey")
        square.paste(picture)
        queries = [[f"a photo of a {thing}" for thing in things]]
        inputs = processor(
            text=queries,
            images=square,
            truncation=True,
            max_length=_QUERY_TOKENS,
            return_tensors="pt",
        )
        [result] = processor.image_processor.post_process_object_detection(
            model(**inputs.to(self._device)), self._settings.threshold, [(side, side)]
        )
        order = result["scores"].argsort(descending=True)
        labels, boxes = result["labels"][order], result["boxes"][order].clamp(0, side)
        return {
            thing: box_rules.distinct([tuple(box) for box in boxes[labels == index].tolist()])
            for index, thing in enumerate(things)
        }

    def _colour(self, picture: Image.Image, box: box_rules.Box, test: Test) -> str:
        model, processor = self._namer
        colours = list(dict.fromkeys([*_COLOURS, test.value]))
        left, top, right, bottom = map(int, box)
        inputs = processor(
            text=[f"a photo of a {colour} {test.thing}" for colour in colours],
            images=picture.crop((left, top, right + 1, bottom + 1)),
            padding="max_length",
            truncation=True,
            return_tensors="pt",
        )
        return colours[int(model(**inputs.to(self._device)).logits_per_image.argmax())]

    @torch.inference_mode()
    def score(self, sheet: JudgeInput, work: Work) -> dict[int, Answer]:
        tests = list(tests_of(sheet.prompt.source, Origin(sheet.prompt.key)))
        # Only a row that still reads as it was imported is known to ask what the test checks.
        by_sentence = {test.sentence: test for test in tests if box_rules.can_check(test)}
        rows = [q for q in sheet.questions if q.key.startswith("checklist:")]
        if not tests or not rows or not isinstance(work[0], Picture):
            raise Failure("the detector needs a prompt in GenEval's form, with `include`")
        if unknown := [q.key for q in rows if q.text not in by_sentence]:
            raise Failure(f"the detector has no test for {unknown[0]}")
        picture, scale = work[0].load(), self._scale
        found = self.find(picture, list(dict.fromkeys(test.thing for test in tests)))
        colour = partial(self._colour, picture)
        results = {
            q.id: box_rules.check(by_sentence[q.text], found, colour, self._settings.tau)
            for q in rows
        }
        missed = [why for value, why in results.values() if value < 1]
        whole = float(not missed), " ".join(dict.fromkeys(missed)) or "Every test passed."
        results |= {q.id: whole for q in sheet.questions if q.key == ALL_CORRECT}
        return {
            id_: Answer(SCORED, scale.low + value * (scale.high - scale.low), why)
            for id_, (value, why) in results.items()
        }
