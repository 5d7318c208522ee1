import type { Difference } from "../../gen/warpline/v1/comparison_pb";
import { directionOf, noiseNs, type Direction } from "../../model/differences";
import classes from "./Compare.module.css";

export function ChangeBar({ difference, scaleNs }: { difference: Difference; scaleNs: number }) {
  return (
    <Bar
      change={Number(difference.changeNs) / scaleNs}
      noise={noiseNs(difference) / scaleNs}
      direction={directionOf(difference)}
    />
  );
}

interface BarProps {
  /** These two are shares of half the track. */
  change: number;
  noise: number;
  direction: Direction;
}

/** Grows left for less and right for more, over a band that shows the noise. */
export function Bar({ change, noise, direction }: BarProps) {
  const width = (share: number) => `${Math.abs(share) * 50}%`;
  return (
    <div className={classes.track} aria-hidden>
      <div className={classes.noise} style={{ width: width(2 * noise) }} />
      <div
        className={classes.bar}
        data-direction={direction}
        style={{ width: width(change), [change < 0 ? "right" : "left"]: "50%" }}
      />
    </div>
  );
}

export function ChangeBarLegend() {
  return (
    <div className={classes.legend}>
      <span>
        <i className={classes.key} data-direction="faster" /> Less time
      </span>
      <span>
        <i className={classes.key} /> Noise
      </span>
      <span>
        <i className={classes.key} data-direction="slower" /> More time
      </span>
    </div>
  );
}
