/** One line of the report. It passes if it has no faults. */
export interface Check {
  name: string;
  figures: string;
  faults: string[];
}

/** The fault, unless all is well. */
export function unless(isWell: boolean, fault: string) {
  return isWell ? [] : [fault];
}
