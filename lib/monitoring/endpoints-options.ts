export interface EndpointsOptions {}
