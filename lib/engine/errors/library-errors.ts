// The errors of common drivers, ORMs and SDKs that are the caller's fault: bad data, a duplicate, a
// missing or stale record. They are read by shape, so that none of these packages is needed.
// Whatever is not listed stays a failure: throttling, deadlocks, connections and credentials too.
import { fieldsOf, type Fields } from './fields.js';

/** The SQLSTATE classes "data exception" and "integrity constraint violation", and "no data found". */
const SQL_STATE = /^(2[23][\dA-Z]{3}|P0002)$/;

/** MySQL gives these a general SQLSTATE. */
const MYSQL_ERRORS = new Set<unknown>([
  1265, // WARN_DATA_TRUNCATED
  1364, // ER_NO_DEFAULT_FOR_FIELD
  1366, // ER_TRUNCATED_WRONG_VALUE_FOR_FIELD
  3819, // ER_CHECK_CONSTRAINT_VIOLATED
]);

const MONGODB_ERRORS = new Set<unknown>(['MongoServerError', 'MongoBulkWriteError']);
const MONGODB_CODES = new Set<unknown>([
  121, // DocumentValidationFailure
  11_000, // DuplicateKey
]);

const PRISMA_CODES = new Set<unknown>(
  [
    ['P2000', 'P2006', 'P2007', 'P2020', 'P2023', 'P2033'], // a value does not fit
    ['P2002', 'P2003', 'P2004', 'P2011', 'P2014'], // a constraint
    ['P2001', 'P2015', 'P2017', 'P2018', 'P2025'], // a record is missing
  ].flat(),
);

/** Errors that say it all by their name. */
const NAMES = new Set<unknown>([
  // MongoDB's malformed ids, and Mongoose
  'BSONError',
  'CastError',
  'DocumentNotFoundError',
  'VersionError',
  // TypeORM
  'EntityNotFoundError',
  'OptimisticLockVersionMismatchError',
  // Prisma
  'PrismaClientValidationError',
  // Sequelize
  'SequelizeEmptyResultError',
  'SequelizeExclusionConstraintError',
  'SequelizeForeignKeyConstraintError',
  'SequelizeOptimisticLockError',
  'SequelizeUniqueConstraintError',
  'SequelizeValidationError',
  // MikroORM
  'CheckConstraintViolationException',
  'ForeignKeyConstraintViolationException',
  'NotFoundError',
  'NotNullConstraintViolationException',
  'OptimisticLockError',
  'UniqueConstraintViolationException',
]);

/** AWS answers 400 for throttling, for expired or wrong credentials, and for its own contention. */
const AWS_FAILURES =
  /Throttl|Throughput|LimitExceeded|TooManyRequests|SlowDown|PriorRequestNotComplete|RequestTimeout|Transaction(Conflict|InProgress)|WriteConflict|AccessDenied|AuthFailure|AuthorizationHeader|Signature|ExpiredToken|^InvalidToken$|ClientTokenId|AuthenticationToken|UnrecognizedClient|Request(Expired|InTheFuture|TimeTooSkewed)/;
const AWS_FAILURE_STATUSES = new Set<unknown>([401, 403, 408, 429]);

function matches(pattern: RegExp, value: unknown): boolean {
  return typeof value === 'string' && pattern.test(value);
}

/** The status of the reply behind an error of the AWS SDK, version 3. */
export function awsStatusOf(error: Fields): number | undefined {
  const status = fieldsOf(error.$metadata)?.httpStatusCode;
  return typeof status === 'number' ? status : undefined;
}

function isBadAwsRequest(error: Fields): boolean {
  const status = awsStatusOf(error) ?? 0;
  if (status !== 304 && (status < 400 || status >= 500)) return false;
  if (AWS_FAILURE_STATUSES.has(status) || error.$retryable !== undefined) return false;
  // DynamoDB gives the reasons for a cancelled transaction item by item.
  const reasons = Array.isArray(error.CancellationReasons) ? error.CancellationReasons : [];
  const names = [error.name, ...reasons.map((reason) => fieldsOf(reason)?.Code)];
  return !names.some((name) => matches(AWS_FAILURES, name));
}

function isBadPrismaRequest({ code, meta }: Fields): boolean {
  // A raw query has only the database's code. Version 7 keeps it in its driver adapter's error.
  const details = fieldsOf(meta);
  const adapter = fieldsOf(fieldsOf(details?.driverAdapterError)?.cause);
  return PRISMA_CODES.has(code) || matches(SQL_STATE, adapter?.originalCode ?? details?.code);
}

const RULES: Record<string, (error: Fields) => boolean> = {
  byName: ({ name }) => NAMES.has(name),
  aws: isBadAwsRequest,
  postgres: ({ severity, code }) => typeof severity === 'string' && matches(SQL_STATE, code),
  mysql: ({ sqlState, errno }) =>
    typeof sqlState === 'string' && (SQL_STATE.test(sqlState) || MYSQL_ERRORS.has(errno)),
  sqlite: ({ code }) => matches(/^SQLITE_CONSTRAINT/, code),
  mongodb: ({ name, code }) => MONGODB_ERRORS.has(name) && MONGODB_CODES.has(code),
  // Many packages have a ValidationError, and one may be about a dependency's reply.
  mongoose: (error) => error.name === 'ValidationError' && '_message' in error,
  prisma: (error) => error.name === 'PrismaClientKnownRequestError' && isBadPrismaRequest(error),
  drizzleRollback: ({ name, message }) => name === 'DrizzleError' && message === 'Rollback',
};

/** The driver's error inside one of TypeORM, Sequelize or Drizzle. MikroORM copies its fields. */
function driverErrorIn(error: Fields): Fields | undefined {
  const isDrizzle = typeof error.query === 'string' && 'params' in error;
  return fieldsOf(error.driverError ?? error.original ?? (isDrizzle ? error.cause : undefined));
}

const rules = Object.values(RULES);

/** Whether a library says that the request was at fault, and the dependency is well. */
export function isBadRequestToLibrary(error: Fields): boolean {
  const inner = driverErrorIn(error);
  return rules.some((rule) => rule(error) || (inner !== undefined && rule(inner)));
}
