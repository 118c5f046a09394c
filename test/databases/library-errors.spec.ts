// Each shape has the fields that the library gives it, at the version in the comment above it.
import { InternalServerErrorException } from '@nestjs/common';
import { expect, it } from 'vitest';
import { outcomeOf } from './outcome.js';

const error = (name: string, fields: object = {}) => Object.assign(new Error(), { name }, fields);
const counted = (thrown: Error) => outcomeOf(() => Promise.reject(thrown));

// AWS SDK 3
const aws = (name: string, httpStatusCode: number, fields?: object) =>
  error(name, { $fault: 'client', $metadata: { httpStatusCode }, ...fields });
const cancelled = (Code: string) =>
  aws('TransactionCanceledException', 400, { CancellationReasons: [{ Code: 'None' }, { Code }] });
// pg 8, mysql2 3, mongodb 7
const pg = (code: string) => error('error', { severity: 'ERROR', code });
const mysql = (errno: number, sqlState: string) => error('Error', { errno, sqlState });
const mongo = (code: number) => error('MongoServerError', { code });
// Prisma 7
const prisma = (code: string, meta?: object) =>
  error('PrismaClientKnownRequestError', { code, meta });
const rawPrisma = (originalCode: string) =>
  prisma('P2010', { driverAdapterError: { cause: { originalCode } } });
// TypeORM 1, Sequelize 6, Drizzle 0.45
const WRAPPERS = {
  TypeORM: (driverError: Error) => error('QueryFailedError', { driverError }),
  Sequelize: (original: Error) => error('SequelizeDatabaseError', { original }),
  Drizzle: (cause: Error) => error('Error', { query: 'insert', params: [], cause }),
};

it.each(
  Object.entries({
    'a missing S3 key': aws('NoSuchKey', 404),
    'an unchanged S3 object': aws('304', 304),
    'a failed DynamoDB condition': aws('ConditionalCheckFailedException', 400),
    'a failed condition in a transaction': cancelled('ConditionalCheckFailed'),
    'a MySQL duplicate': mysql(1062, '23000'),
    'a MySQL value that is too long': mysql(1406, '22001'),
    'a failed MySQL check': mysql(3819, 'HY000'),
    'a SQLite constraint': error('SqliteError', { code: 'SQLITE_CONSTRAINT_UNIQUE' }),
    'a MongoDB duplicate': mongo(11_000),
    'a duplicate in a MongoDB batch': error('MongoBulkWriteError', { code: 11_000 }),
    'a malformed ObjectId': error('BSONError'),
    'an invalid Mongoose document': error('ValidationError', { _message: 'User', errors: {} }),
    'a missing TypeORM entity': error('EntityNotFoundError'),
    'a Prisma duplicate': prisma('P2002'),
    'a missing Prisma record': prisma('P2025'),
    'a duplicate in a raw Prisma query': rawPrisma('23505'),
    'a Sequelize duplicate': error('SequelizeUniqueConstraintError'),
    'a missing MikroORM entity': error('NotFoundError'),
    'a MikroORM duplicate': error('UniqueConstraintViolationException'),
    "Drizzle's tx.rollback()": error('DrizzleError', { message: 'Rollback' }),
  }),
)('ignores %s', async (_, thrown) => {
  expect(await counted(thrown)).toBe('ignored');
});

it.each(
  Object.entries({
    'AWS throttling': aws('ThrottlingException', 400),
    'DynamoDB throttling': aws('ProvisionedThroughputExceededException', 400),
    'throttling in a transaction': cancelled('ThrottlingError'),
    'a conflict between transactions': cancelled('TransactionConflict'),
    'what AWS marks as worth a retry': aws('Busy', 400, { $retryable: { throttling: true } }),
    'an expired AWS token': aws('ExpiredTokenException', 400),
    'an unknown AWS key': aws('UnrecognizedClientException', 400),
    'an AWS 403': aws('InvalidAccessKeyId', 403),
    'the wrong AWS region': aws('PermanentRedirect', 301),
    'an AWS 500': aws('InternalServerError', 500),
    'no connection to AWS': error('Error', { code: 'ECONNREFUSED', $metadata: { attempts: 3 } }),
    'a MySQL deadlock': mysql(1213, '40001'),
    'a MySQL lock timeout': mysql(1205, 'HY000'),
    'wrong MySQL credentials': mysql(1045, '28000'),
    'a MongoDB write conflict': mongo(112),
    'wrong MongoDB credentials': mongo(18),
    'a full Prisma pool': prisma('P2024'),
    'a Prisma deadlock': prisma('P2034'),
    'a deadlock in a raw Prisma query': rawPrisma('40P01'),
    'no connection for Sequelize': error('SequelizeConnectionRefusedError'),
    'a MikroORM deadlock': error('DeadlockException', { severity: 'ERROR', code: '40P01' }),
    "another package's ValidationError": error('ValidationError'),
    "another package's code": error('Error', { code: '23505' }),
    "the app's own 500": new InternalServerErrorException('', { cause: pg('23505') }),
  }),
)('counts %s as a failure', async (_, thrown) => {
  expect(await counted(thrown)).toBe('failure');
});

it.each(Object.entries(WRAPPERS))("judges %s's error by the driver's", async (_, wrap) => {
  expect(await counted(wrap(pg('22P02')))).toBe('ignored');
  expect(await counted(wrap(mysql(1452, '23000')))).toBe('ignored');
  expect(await counted(wrap(pg('40P01')))).toBe('failure');
});
