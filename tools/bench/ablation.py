"""The table of networks and their parts in docs/papers.md."""

from functools import partial

import numpy as np

from ._scenes import best_ms


def run(steps: int = 400, seeds: int = 3, scenes: int = 400) -> None:
    from ...training.ablation import ablate, feedback_share

    rows = ablate(steps, seeds, scenes)
    print(f"\n{steps} steps; {scenes} held-out scenes; cost at 640x512 on one thread\n")
    print("| Network | mIoU | Refined | Ship | Aircraft | Billion multiply-adds | ms |\n" + "|---" * 7 + "|")
    for name, runs in sorted(rows.items()):
        scores = np.array([one.scores for one in runs])
        miou, *others = (f"{score:.1f}" for score in scores.mean(0))
        spread = f" ({scores[:, 0].min():.1f} to {scores[:, 0].max():.1f})" if len(runs) > 1 else ""
        frame_ms = best_ms(partial(runs[0].network, np.zeros((512, 640), np.float32)), 10)
        print(
            f"| {name} | {miou}{spread} | {' | '.join(others)} | {runs[0].multiply_adds / 1e9:.2f} | {frame_ms:.0f} |"
        )
    print(f"\nThe edge-feedback loss takes {feedback_share(min(steps, 40)):.0%} of a training step")
