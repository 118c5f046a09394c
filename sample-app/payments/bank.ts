import { Injectable } from '@nestjs/common';

/** Stands in for a payment provider. Accounts whose name starts with "down" cannot be reached. */
@Injectable()
export class Bank {
  async balance(account: string): Promise<number> {
    if (account.startsWith('down')) throw new Error('The bank did not answer');
    return 100;
  }

  /** A copy that lags a little, and that fails only for the account "down-everywhere". */
  async replicaBalance(account: string): Promise<number> {
    if (account === 'down-everywhere') throw new Error('The replica did not answer');
    return 90;
  }
}
