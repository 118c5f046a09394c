/** Every request of the load carries its own id in this header. */
export const ID_HEADER = 'x-soak-id';

/** `garbling` spoils half of the replies. `hung` reads requests and never answers them. */
export type Condition = 'healthy' | 'slow' | 'hung' | 'garbling';

export type InstanceOrder = { condition: Condition } | { freezeFor: number };

export type InstanceReport =
  | { type: 'listening' }
  | { type: 'done' }
  | { type: 'write'; id: string }
  | { type: 'spoiled'; how: string };

export interface Vitals {
  /** Bytes in use after a full collection, with buffers and without compiled code. */
  heap: number;
  /** Responses that a full collection could not free. */
  retained: number;
  /** Sockets, pipes and files. */
  descriptors: number;
  /** Requests whose response has not been ended, those of callers who hung up included. */
  unanswered: number;
  answeredTwice: number;
  calls: Record<string, { made: number; outcomes: number }>;
}

export type ServiceOrder = { read: 'vitals' } | { report: 'accepted' };

export type ServiceReport =
  | { type: 'listening'; url: string }
  | { type: 'done' }
  | { type: 'vitals'; vitals: Vitals }
  | { type: 'accepted'; id: string }
  | { type: 'unhandled'; error: string };

export interface ServiceInput {
  productUrls: string[];
  neighbourUrl: string;
}
