export interface ServicesOptions {}
