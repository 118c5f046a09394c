export interface FleetOptions {}
