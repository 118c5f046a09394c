import { Controller, Get, Param, Post } from '@nestjs/common';
import { Priority, Resilient, ResilientDefaults } from 'nestjs-breakwater';
import { Bank } from './bank.js';

interface Reply {
  source: string;
  balance?: number;
}

@Controller('payments/:account')
@Priority('critical')
@ResilientDefaults({ defaultFallback: 'busy', group: 'payments', bulkhead: { maxConcurrent: 50 } })
export class PaymentsController {
  constructor(private readonly bank: Bank) {}

  /** Falls back to the class's default. */
  @Get('balance')
  @Resilient()
  balance(@Param('account') account: string): Promise<Reply> {
    return this.fromBank(account);
  }

  /** So does this, but a failed write is sent with status 503. */
  @Post('charge')
  @Resilient()
  charge(@Param('account') account: string): Promise<Reply> {
    return this.fromBank(account);
  }

  /** Has its own fallback and a circuit that opens sooner. */
  @Get('limit')
  @Resilient({ fallback: 'noCredit', circuitBreaker: { minimumCalls: 3, openFor: '10s' } })
  limit(@Param('account') account: string): Promise<Reply> {
    return this.fromBank(account);
  }

  /** A chain: the bank, then its replica, then the class's default. */
  @Get('statement')
  @Resilient({ fallback: 'fromReplica' })
  statement(@Param('account') account: string): Promise<Reply> {
    return this.fromBank(account);
  }

  /** Not decorated, so the class's default leaves it alone and a failure is a plain 500. */
  @Get('audit')
  audit(@Param('account') account: string): Promise<Reply> {
    return this.fromBank(account);
  }

  @Resilient({ timeout: '300ms' })
  protected async fromReplica(account: string): Promise<Reply> {
    return { source: 'replica', balance: await this.bank.replicaBalance(account) };
  }

  protected noCredit(): Reply {
    return { source: 'own fallback', balance: 0 };
  }

  protected busy(): Reply {
    return { source: 'default fallback' };
  }

  private async fromBank(account: string): Promise<Reply> {
    return { source: 'bank', balance: await this.bank.balance(account) };
  }
}
