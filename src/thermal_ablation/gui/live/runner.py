"""A live session in the running application: polled off the main thread, and shown as it changes."""

from collections.abc import Callable
from typing import Any

import qt

from thermal_ablation.geometry import Grid, bounding_box
from thermal_ablation.gui import views
from thermal_ablation.gui.background import Runner
from thermal_ablation.progress import Progress
from thermal_ablation.scene.job import Job
from thermal_ablation.scene.live.display import outline_meshes, publish_views
from thermal_ablation.scene.live.spool import Spool
from thermal_ablation.scene.outputs import Outputs
from thermal_ablation.workflows.live.session import LiveSession

_POLL_MS = 40


class LiveRunner:
    """`on_update` follows each poll, on the main thread, with any error."""

    def __init__(
        self,
        session: LiveSession,
        outputs: Outputs,
        spool: Spool | None,
        on_update: Callable[[BaseException | None], None],
    ) -> None:
        self.session, self.outputs, self.answer = session, outputs, session.answer
        self._spool, self._on_update = spool, on_update
        self._when_idle: Callable[[], object] | None = None
        self._shown_shape: Any = None
        self._runner = Runner(lambda share, step: None)
        self._timer = qt.QTimer()
        self._timer.timeout.connect(self._tick)
        self._timer.start(_POLL_MS)

    def stop(self, then: Callable[[], object] | None = None) -> None:
        """With `then`, the poll under way is let finish first. Without, nothing more is published."""
        self._when_idle = then
        if then is None:
            self._timer.stop()
            self._on_update = lambda error: None
            self._runner.cancel()

    def _tick(self) -> None:
        try:
            if self._spool:
                self._spool.poll()
        except Exception as error:
            self.session.events.alarm("recording", f"A frame was lost. {error}", self.session.time_s, from_data=False)
        if self._runner.is_busy:
            return
        if self._when_idle:
            self._timer.stop()
            self._when_idle()
        else:
            self._runner.start(Job(self._poll, self._publish), self._on_update)

    def _poll(self, progress: Progress) -> Any:
        return outline_meshes(self.session.views) if self.session.poll(progress) else None

    def _publish(self, meshes: Any) -> None:
        self.answer = self.session.answer
        if not meshes:
            return
        publish_views(self.outputs, self.session.views, meshes)
        # The views are set once. After that they are the user's to turn and scroll.
        if (grid := self._grid()) and self._shown_shape != grid.shape:
            self._shown_shape = grid.shape
            self.set_up_views()

    def set_up_views(self) -> None:
        if (grid := self._grid()) is None:
            return
        self.outputs.show_only_this_case()
        views.show_slices_and_3d()
        overlay = self.outputs.find("overlay 0")
        views.show_volumes(self.outputs.find("background 0") or overlay, overlay)
        outlined = [each.volume for each in self.session.views[0].outlines]
        boxes = [mask.grid.crop(box) for mask in outlined if (box := bounding_box(mask.array))]
        views.jump_to((boxes[0] if boxes else grid).center_ras, 90 if boxes else None)

    def _grid(self) -> Grid | None:
        view = next(iter(self.session.views), None)
        image = view and (view.overlay.volume if view.overlay else view.background)
        return image.grid if image else None
