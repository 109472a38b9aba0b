"""Runs recorded frames through the whole camera, every one and at full speed. It has no way to move a gate."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack

from platecam.access.keeper import Keeper
from platecam.camera import Camera, MakeEngine, load_engine
from platecam.config import Config
from platecam.errors import PlatecamError
from platecam.events import Event
from platecam.site import Site
from platecam.sources.frame import Frame

PATIENCE_S = 5.0

Watcher = Callable[[Frame, Camera], None]  # called after each frame


def replay(
    config: Config,
    frames: Iterable[Frame],
    show: Callable[[Event], None],
    watcher: Watcher | None = None,
    make_engine: MakeEngine = load_engine,
) -> int:
    """Returns how many events the links had not delivered by the end."""
    with ExitStack() as stack:
        site = Site(stack, config, show)
        keeper = Keeper(config.access, site.lists, site.clock) if site.lists.any_set else None
        zone = (site.orders and site.orders.zone) or config.zone
        camera = Camera(config.id, config.plates.settings, zone, site.recorder.publish, keeper, None, make_engine)
        try:
            for frame in frames:
                camera.step(frame)
                if watcher:
                    watcher(frame, camera)
        except PlatecamError:  # what a damaged file did hold still counts
            camera.close()
            site.drain(PATIENCE_S)
            raise
        camera.close()
        undelivered = site.drain(PATIENCE_S)
        site.crew.check()
        return undelivered
