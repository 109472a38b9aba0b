"""The memory of a full site: RTSP, MQTT over TLS, a relay and 1,000 listed plates."""

import random
import time

import trustme

from platecam_bench.rigs import free_port, wait_for
from platecam_bench.rigs.broker import Mosquitto
from platecam_bench.rigs.clips import write_clip
from platecam_bench.rigs.lane import drive, noisy, scene
from platecam_bench.rigs.rtsp import RtspCamera
from platecam_bench.rigs.web import Receiver
from platecam_bench.soak.firmware import Firmware, legible_cars, mib, write_site

TARGET_MIB = 110


def run(folder, args):
    cars, port, authority = legible_cars(4, random.Random(args.seed)), free_port(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    pem = folder / "server.pem"
    tls = f"listener {port} 127.0.0.1\nallow_anonymous true\ncertfile {pem}\nkeyfile {pem}"
    pictures = [picture for body in cars.values() for picture in drive(body, -20, 520, 60) + [scene()] * 15]
    clip = write_clip(folder / "lane.mp4", (noisy(picture, n) for n, picture in enumerate(pictures)))
    with RtspCamera(folder, clip) as camera, Mosquitto(folder, tls) as broker, Receiver() as relay:
        home = broker.listen("platecam/soak/event")
        more = f'[gate]\ntype = "shelly"\nurl = "{relay.url}"\n'
        more += f'[mqtt]\nurl = "mqtts://127.0.0.1:{port}"\nca_file = "ca.pem"'
        with Firmware(write_site(folder, camera.url, [*cars, *(f"Z{n}" for n in range(996))], more)) as firmware:
            wait_for(lambda: time.sleep(0.5) or sum(e.get("action") == "open" for e in home.objects("#")) >= 5, 600)
            # This process maps the same libraries, which flatters the kernel's PSS.
            pss, rss = ([round(mib(pid, field), 1) for pid in firmware.family()] for field in ("Pss", "Rss"))
            alone = _alone_mib(firmware.family())
    yield {"pss_mib": pss, "rss_mib": rss, "pss_if_alone_mib": alone, "met": alone <= TARGET_MIB}


def _alone_mib(pids):
    """What PSS would add up to with no other process around: all private memory, and each file's pages once."""
    anonymous, files = 0, {}
    for pid in pids:
        with open(f"/proc/{pid}/smaps") as lines:
            for words in map(str.split, lines):
                if not words[0].endswith(":"):
                    mapping = tuple(words[2:5])  # offset, device, inode
                elif words[0] == "Rss:":
                    resident = int(words[1])
                elif words[0] == "Anonymous:":
                    anonymous += int(words[1])
                    files[mapping] = max(files.get(mapping, 0), resident - int(words[1]))
    return round((anonymous + sum(files.values())) / 1024, 1)
