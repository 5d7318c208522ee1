import type { Difference } from "../../gen/warpline/v1/comparison_pb";
import { directionOf, noiseNs } from "../../model/differences";
import classes from "./Compare.module.css";

/** Grows left for less time and right for more, over a band that shows the noise. */
export function ChangeBar({ difference, scaleNs }: { difference: Difference; scaleNs: number }) {
  const width = (ns: number) => `${(Math.abs(ns) / scaleNs) * 50}%`;
  const changeNs = Number(difference.changeNs);
  return (
    <div className={classes.track} aria-hidden>
      <div className={classes.noise} style={{ width: width(2 * noiseNs(difference)) }} />
      <div
        className={classes.bar}
        data-direction={directionOf(difference)}
        style={{ width: width(changeNs), [changeNs < 0 ? "right" : "left"]: "50%" }}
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
