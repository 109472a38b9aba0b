"""`platecam train`: gathers the inputs, and runs the recipe in a work folder that belongs to just those inputs."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import cv2

from platecam.core.errors import PlatecamError
from platecam_models import store
from platecam_train.dataset import find_pictures
from platecam_train.recipe import Recipe


def train(
    folders: Sequence[Path],
    font_paths: Sequence[Path],
    out: Path,
    reader: str,
    tune: bool,
    base: Path | None,
    seed: int,
    effort: float,
) -> str:
    """Returns what to tell the user."""
    cv2.setNumThreads(1)
    pictures, fonts = find_pictures(folders), [font for path in font_paths for font in _fonts(path)]
    if not any(label.text for picture in pictures for label in picture.labels):
        raise PlatecamError(f"no labelled plate in {', '.join(map(str, folders))}: a labels.csv is needed")
    base = base or store.SHIPPED
    if tune and out.resolve() == base.resolve():
        raise PlatecamError("--out must not be the folder of the models that are fine-tuned")
    files = [*(picture.path for picture in pictures), *fonts, *(sorted(base.glob("*.npz")) if tune else [])]
    inputs = repr(
        (pictures, [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files], seed, effort)
    )
    work = out / "work" / hashlib.sha256(inputs.encode()).hexdigest()[:12]
    work.mkdir(parents=True, exist_ok=True)
    advice = f"Use them with --models {out}; {work.parent} may be deleted."
    if tune:
        from platecam_train.nets.tune import fine_tune

        try:
            return f"Fine-tuned on {fine_tune(Recipe(pictures, fonts, work, seed, effort), base, out)} plates. {advice}"
        except store.ModelError as error:
            raise PlatecamError(str(error)) from None
    if reader == "svm":
        classic = Recipe(pictures, fonts, work, seed, effort)
        classic.write(out, classic.subjects, None)
        return f"Trained the models for --reader svm. {advice}"
    from platecam_train.nets.recipe import NetworkRecipe

    recipe = NetworkRecipe(pictures, fonts, work, seed, effort)
    recipe.write(out, recipe.all_subjects, recipe.networks())
    store.save(out, "end_network", recipe.end_network())
    return f"Trained all models. {advice}"


def _fonts(path: Path) -> list[Path]:
    fonts = sorted(p for p in path.rglob("*") if p.suffix.lower() in (".ttf", ".otf")) if path.is_dir() else [path]
    if not fonts or not fonts[0].is_file():
        raise PlatecamError(f"{path}: no .ttf or .otf font there")
    return fonts
