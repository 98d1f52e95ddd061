// Waiting, and work that must not overlap.

export function pause(seconds) {
  return new Promise((resolve) => setTimeout(resolve, seconds * 1000));
}

/** Calls made during a run of `work` are all served by one more run, so no result is stale. */
export function oneAtATime(work) {
  let running = Promise.resolve();
  let next = null;
  return () => {
    const start = () => {
      next = null;
      return work();
    };
    return next ?? (running = next = running.then(start, start));
  };
}
