"""Detection with "natural" as a multiple of OpenCV's structured edge detector, turn and turn about, on two threads.

python benchmarks/speed.py PYTHON MODEL

PYTHON is an interpreter that has opencv-contrib-python-headless, and MODEL a forest in OpenCV's format.
"""

import subprocess
import sys
import tempfile

import numpy as np
from common import photographs, row, timed

import structured_edges as se

PEER = """
import sys, time, cv2, numpy as np
cv2.setNumThreads(2)
detector = cv2.ximgproc.createStructuredEdgeDetection(sys.argv[1])
for line in sys.stdin:
    images, start = np.load(line.strip()).astype(np.float32) / 255, time.perf_counter()
    for image in images:
        detector.detectEdges(image)
    print(time.perf_counter() - start, flush=True)
"""
VARIANTS = {
    "SE": {},
    "SE+SH": {"sharpen": 2},
    "SE+SH+NMS": {"sharpen": 2, "nms": True},
    "SE+MS+SH": {"sharpen": 2, "multiscale": True},
}

if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    wide = np.array([image for image in photographs("val")[0] if image.shape[0] == 321][:24])
    mosaic = np.vstack([np.hstack(images) for images in wide.reshape(6, 4, *wide.shape[1:])])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.argv[1], "-c", PEER, sys.argv[2]], **pipes) as peer,
        tempfile.TemporaryDirectory() as folder,
    ):
        for images in (wide[:12], mosaic[None]):
            np.save(path := f"{folder}/images.npy", images)
            times = []
            for _ in range(5):
                print(path, file=peer.stdin, flush=True)
                times.append([float(peer.stdout.readline())])
                for options in VARIANTS.values():
                    times[-1].append(
                        sum(timed(se.detect, image, "natural", threads=2, **options)[0] for image in images)
                    )
            times = np.array(times) / len(images)
            for name, ours in zip(VARIANTS, times.T[1:], strict=True):
                row(images.shape[1:3], name, f"{np.median(ours) * 1e3:.1f} ms", f"{np.median(times[:, 0] / ours):.1f}×")
