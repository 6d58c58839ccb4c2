import errno
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
from dicom_files import clock, write_export, write_image

from thermal_ablation.io.images import read_volume, write_volume
from thermal_ablation.io.live import folder_watch
from thermal_ablation.io.phase_series import read_phase
from thermal_ablation.report import Status
from thermal_ablation.thermometry.settings import ThermometrySettings
from thermal_ablation.thermometry.simulate import simulate_laser
from thermal_ablation.workflows.dose import compute_dose
from thermal_ablation.workflows.dose_result import Targets
from thermal_ablation.workflows.live.session import LiveSession, LiveSettings
from thermal_ablation.workflows.live.thermometry import start_thermometry
from thermal_ablation.workflows.thermometry import compute_temperature


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(folder_watch, "_SETTLED_S", 0)


@pytest.fixture(scope="module")
def case():
    return simulate_laser(shape=(3, 48, 48), frame_count=26, moved_frames=(9,))


@pytest.fixture
def source(tmp_path):
    (tmp_path / "arriving").mkdir()
    return tmp_path / "arriving"


def catch_up(session):
    session.poll()
    while not session.is_caught_up:
        session.poll()
    return session


def deliver_untidily(files, source, session, seed):
    """Mostly in order, but some files are very late, come twice, or come in two pieces or into reserved space."""
    rng, steps = np.random.default_rng(seed), []
    for position, file in enumerate(files):
        whole, moment = file.read_bytes(), position + rng.exponential(len(files) / 2 if rng.random() < 0.03 else 4)
        steps.append((moment, file.name, whole))
        if rng.random() < 0.2:
            part = whole[: rng.integers(len(whole))]
            steps.append(
                (moment - rng.uniform(0, 9), file.name, part if rng.random() < 0.7 else part.ljust(len(whole), b"\0"))
            )
        if rng.random() < 0.1:
            steps.append((moment + rng.exponential(30), f"{file.stem} (1){file.suffix}", whole))
    for count, (_, name, content) in enumerate(sorted(steps)):
        (source / name).write_bytes(content)
        os.utime(source / name, ns=(count, count))
        if rng.random() < 0.4:
            catch_up(session)
    return catch_up(session)


def dose_afterwards(folder):
    (plane,) = read_phase(folder)
    return compute_dose(compute_temperature(plane.phase, plane.magnitude, plane.settings).temperature).lesion.dose.array


def dose_live(session, folder):
    session.finish(folder)
    return read_volume(folder / "dose.nii.gz").array


def heat_session(tmp_path, source, *settings, **options):
    start_thermometry(tmp_path / "run", source, settings, **options)
    return LiveSession(tmp_path / "run")


@pytest.mark.parametrize(
    ("seed", "style", "numbered"),
    [(0, "siemens", True), (1, "philips", False), (2, "ge-complex", True), (3, "siemens", False)],
)
def test_untidy_thermometry_equals_the_analysis_afterwards(seed, style, numbered, case, source, tmp_path):
    files = write_export(tmp_path / "all", case.phase, case.magnitude, style, 86400 - 50, numbered)
    (source / "notes.txt").write_text("stray")
    write_image(source / "other series", case.phase.grid, 0, np.ones((8, 8), np.uint16), SeriesNumber=2)
    session = deliver_untidily(
        [file for frame in files for file in frame], source, heat_session(tmp_path, source), seed
    )
    assert np.array_equal(dose_live(session, tmp_path), dose_afterwards(tmp_path / "all"))


def test_numbered_image_files(case, source, tmp_path):
    files, settings = [], ThermometrySettings(te_ms=12, field_t=3, frame_s=9)
    for index in range(len(case.phase)):
        for word, series in (("Phase", case.phase), ("Mag", case.magnitude)):
            files.append(tmp_path / f"{word}_{index + 1}.nii")
            write_volume(files[-1], series.frame(index))
    session = deliver_untidily(files, source, heat_session(tmp_path, source, settings), 0)
    expected = compute_dose(compute_temperature(case.phase, case.magnitude, settings).temperature).lesion.dose.array
    assert np.allclose(dose_live(session, tmp_path), expected, rtol=1e-3)


@pytest.mark.parametrize("seed", range(2))
def test_untidy_ice_scans_equal_the_analysis_afterwards(seed, source, tmp_path):
    from thermal_ablation.iceball.simulation.demo import simulate_demo
    from thermal_ablation.io.dicom.volume import read_dicom_scan
    from thermal_ablation.workflows.iceball import IceballMonitor, segment_procedure
    from thermal_ablation.workflows.live.iceball import start_iceball

    demo, files, minutes = simulate_demo(), [], [0, 3, 9, 15]
    for number, scan in enumerate([demo.case.baseline, *demo.case.scans[::2]]):
        (tmp_path / str(number)).mkdir()
        stored = (scan.array * (4000 / scan.array.max())).astype(np.uint16)
        tags = {
            "SeriesNumber": number,
            "SeriesInstanceUID": f"1.2.{number}",
            "AcquisitionTime": clock(86000 + 60 * minutes[number]),
        }
        files += [
            write_image(tmp_path / f"{number}/s{number}i{at}", scan.grid, at, plane, **tags)
            for at, plane in enumerate(stored)
        ]
    baseline, *scans = (read_dicom_scan(tmp_path / str(number)) for number in range(4))
    monitor = IceballMonitor(demo.case.freeze.probes, baseline.volume, tumors=[demo.tumor], structures=[demo.colon])
    start_iceball(tmp_path / "run", source, [], monitor, baseline.time_s, baseline.patient_key)
    live = deliver_untidily(files, source, LiveSession(tmp_path / "run"), seed).finish(tmp_path)
    afterwards = segment_procedure(monitor, [scan.volume for scan in scans], minutes[1:])
    assert live.values["minimal_margin_mm"] == pytest.approx(afterwards.values["minimal_margin_mm"])
    for result in afterwards.scans:
        assert np.array_equal(read_volume(tmp_path / f"iceball_{result.number}.nii.gz").array, result.ice.array)


def test_untidy_sweeps_equal_the_analysis_afterwards(source, tmp_path, command):
    from thermal_ablation.io.microwave.setup_file import read_setup
    from thermal_ablation.workflows.live.microwave import start_microwave

    command("mwi", "prepare", out="setup")
    command("mwi", "simulate", tmp_path / "setup", "--sweeps", 12, out="all")
    afterwards = command("mwi", "monitor", tmp_path / "setup", tmp_path / "all/sweeps")
    start_microwave(tmp_path / "run", source, [], read_setup(tmp_path / "setup"))
    session = deliver_untidily(sorted((tmp_path / "all/sweeps").iterdir()), source, LiveSession(tmp_path / "run"), 0)
    session.finish(tmp_path)
    assert session.item_count == afterwards["sweeps"]
    assert (tmp_path / "status.csv").read_bytes() == (tmp_path / "out/status.csv").read_bytes()

    last = max(source.glob("sweep*[0-9].s12p"))
    (source / "sweep_99.s12p").write_text(re.sub(r"time_s = [\d.]+", "time_s = 9999", last.read_text()))
    assert "frozen" in [alarm.name for alarm in catch_up(session).events.alarms]


def test_alarms_stay_until_acknowledged_and_survive_a_resume(case, source, tmp_path):
    write_export(source, case.phase, case.magnitude)
    session = catch_up(heat_session(tmp_path, source, targets=Targets(structures=[case.tumor])))
    raised = session.events.unacknowledged
    assert {alarm.name for alarm in raised} == {"limit temperature Tumour", "limit dose Tumour", "spoiled"}
    assert catch_up(LiveSession(tmp_path / "run")).events.alarms == raised
    session.events.acknowledge(raised, session.time_s)
    resumed = catch_up(LiveSession(tmp_path / "run"))
    assert (len(resumed.events.alarms), resumed.events.unacknowledged) == (3, [])


def test_a_new_baseline_is_replayed_at_the_same_frame(case, source, tmp_path):
    write_export(source, case.phase, case.magnitude, frames=range(15))
    session = catch_up(heat_session(tmp_path, source, ThermometrySettings(phase_sign="negative")))
    session.events.ask_for_new_baseline(session.time_s)
    write_export(source, case.phase, case.magnitude, frames=range(15, 26))
    dose = dose_live(catch_up(session), tmp_path)
    assert dose.sum() < 0.99 * dose_afterwards(source).sum()
    assert np.array_equal(dose_live(catch_up(LiveSession(tmp_path / "run")), tmp_path), dose)


def test_stale_data_never_looks_current(case, source, tmp_path):
    write_export(source, case.phase, case.magnitude, frames=range(4))
    session = catch_up(heat_session(tmp_path, source, LiveSettings(stale_after_s=0.1)))
    time.sleep(0.15)
    session.poll()
    assert (session.answer.status, session.answer.numbers) == (Status.UNCERTAIN, ())
    assert [alarm.name for alarm in session.events.unacknowledged] == ["stale"]


def test_another_patient_stops_it(case, source, tmp_path):
    write_export(source, case.phase, case.magnitude, frames=range(4))
    session = catch_up(heat_session(tmp_path, source))
    write_export(source, case.phase, case.magnitude, frames=range(4, 8), PatientID="other")
    assert catch_up(session).is_stopped
    assert session.item_count == 4
    assert "another patient" in session.finish(tmp_path).answer.headline


def test_a_full_disk_is_an_alarm_and_loses_nothing(source, tmp_path, monkeypatch):
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    session = heat_session(tmp_path, source)
    session.events.alarm("first", "", 1)
    with monkeypatch.context() as full:
        full.setattr(os, "fsync", no_space)
        session.events.alarm("second", "", 2)
        assert "No space" in session.events.unacknowledged[-1].message
        assert [alarm.name for alarm in LiveSession(tmp_path / "run").events.alarms] == ["first"]
    session.poll()
    assert [alarm.name for alarm in LiveSession(tmp_path / "run").events.alarms] == ["first", "second", "saving"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_killed_at_twenty_random_moments(case, source, tmp_path):
    write_export(source, case.phase, case.magnitude)
    before, expected = {path: path.read_bytes() for path in source.iterdir()}, dose_afterwards(source)
    for trial, delay_s in enumerate(np.random.default_rng(0).uniform(0, 0.6, 20)):
        folder = start_thermometry(tmp_path / str(trial), source, [], Targets(structures=[case.tumor])).folder
        if (child := os.fork()) == 0:
            try:
                catch_up(LiveSession(folder)).finish(folder)
            finally:
                os._exit(0)
        time.sleep(delay_s)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        resumed = catch_up(LiveSession(folder))
        assert np.array_equal(dose_live(resumed, folder), expected)
        assert len(resumed.events.alarms) == 3
    assert before == {path: path.read_bytes() for path in source.iterdir()}


def test_the_watch_command_ends_on_a_signal_and_resumes(case, source, tmp_path, command, refusal):
    write_export(source, case.phase, case.magnitude, frames=range(8))
    words = [sys.executable, "-m", "thermal_ablation", "watch", "thermometry", source, "--out", tmp_path / "out"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        process.stdout.readline()
        process.terminate()
        process.communicate()
    assert process.returncode == 0
    write_export(source, case.phase, case.magnitude, frames=range(8, 26))
    assert "Resume" in refusal("watch", "thermometry", source)
    assert command("watch", "resume", "--exit-when-idle-s", 0.2)["items"] == 26
    assert np.array_equal(read_volume(tmp_path / "out/dose.nii.gz").array, dose_afterwards(source))


def test_one_plane_that_stops_is_stale_too(case, source, tmp_path):
    quarter_turn = np.eye(4)[[1, 0, 2, 3]] * [[-1], [1], [1], [1]]
    write_export(
        source,
        *(replace(each, grid=each.grid.moved(quarter_turn)) for each in (case.phase, case.magnitude)),
        frames=range(3),
    )
    write_export(source, case.phase, case.magnitude, frames=range(3))
    session = catch_up(heat_session(tmp_path, source, LiveSettings(stale_after_s=0.5)))
    assert len(session.views) == 2
    time.sleep(0.5)
    write_export(source, case.phase, case.magnitude, frames=[3])
    assert catch_up(session).answer.headline.startswith("No new data")
