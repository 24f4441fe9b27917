package store

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/lockstep/lockstep/internal/graph/value"
)

// endTimeout bounds the wait for a commit or a rollback, which no caller can cut short.
const endTimeout = 30 * time.Second

// A postgresSession connects again after its connection has broken.
type postgresSession struct {
	config *pgx.ConnConfig
	// writeLock is the statement that makes a write run alone.
	writeLock string
	// conn is nil until the first statement.
	conn          *pgx.Conn
	inTransaction bool
}

func (s *postgresSession) Close() error {
	if s.conn == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
	defer cancel()
	_ = s.conn.Close(ctx) // fails only to say goodbye
	return nil
}

func (s *postgresSession) connect(ctx context.Context) (err error) {
	if s.conn, err = pgx.ConnectConfig(ctx, s.config); err != nil {
		return err
	}
	// An acknowledged write is durable, whatever the server's default.
	_, err = s.conn.Exec(ctx,
		"SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'")
	return err
}

func (s *postgresSession) broken() bool { return s.conn == nil || s.conn.IsClosed() }

// connected runs send, which must have no effect if the connection breaks. Outside a
// transaction it then has a second try, as an idle connection does not know that the
// server has restarted.
func (s *postgresSession) connected(ctx context.Context, send func() (retry bool, err error)) error {
	if !s.broken() {
		if retry, err := send(); err == nil || !retry || !s.broken() || ctx.Err() != nil {
			return s.classify(ctx, err)
		}
	}
	if s.inTransaction {
		return errUnreachable
	}
	err := s.connect(ctx)
	if err == nil {
		_, err = send()
	}
	return s.classify(ctx, err)
}

func (s *postgresSession) query(
	ctx context.Context, sql string, args []value.Value, each func([]value.Value) bool,
) error {
	return s.connected(ctx, func() (bool, error) {
		bound := make([]any, len(args))
		for i, v := range args {
			bound[i] = toPostgres(v)
		}
		rows, _ := s.conn.Query(ctx, numberParameters(sql), bound...) // rows.Err repeats a failure
		defer rows.Close()
		var row []value.Value
		for each != nil && rows.Next() {
			cells, err := rows.Values()
			if err != nil {
				return false, err
			}
			row = row[:0]
			for _, cell := range cells {
				row = append(row, fromPostgres(cell))
			}
			if !each(row) {
				break
			}
		}
		rows.Close()
		return row == nil, rows.Err()
	})
}

// numberParameters spells them as PostgreSQL does. As in SQLite, a bare ? is one above the
// highest so far. Our SQL numbers none above ?9, and has no text with a ?.
func numberParameters(sql string) string {
	numbered, highest := make([]byte, 0, 3*len(sql)), int64(0)
	for {
		before, after, found := strings.Cut(sql, "?")
		numbered, sql = append(numbered, before...), after
		switch {
		case !found:
			return string(numbered)
		case sql != "" && '1' <= sql[0] && sql[0] <= '9':
			numbered, highest = append(numbered, '$'), max(highest, int64(sql[0]-'0'))
		default:
			highest++
			numbered = strconv.AppendInt(append(numbered, '$'), highest, 10)
		}
	}
}

// PostgreSQL's text cannot hold NUL. This spelling keeps the order of the bytes.
var (
	escapeNUL   = strings.NewReplacer("\x00", "\x01\x01", "\x01", "\x01\x02")
	unescapeNUL = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")
)

func toPostgres(v value.Value) any {
	switch v := v.(type) {
	case string:
		// No stored text is other than UTF-8, so such a name matches nothing either way.
		return escapeNUL.Replace(strings.ToValidUTF8(v, "\x00\uFFFD"))
	case []byte:
		return bytesOrU64{v}
	}
	return v
}

// A bytesOrU64 is bound as whichever its parameter wants, and never as null.
type bytesOrU64 struct{ bytes []byte }

func (v bytesOrU64) BytesValue() ([]byte, error) {
	if v.bytes == nil {
		return []byte{}, nil
	}
	return v.bytes, nil
}

func (v bytesOrU64) NumericValue() (pgtype.Numeric, error) {
	return pgtype.Numeric{Int: new(big.Int).SetBytes(v.bytes), Valid: true}, nil
}

func fromPostgres(cell any) value.Value {
	switch v := cell.(type) {
	case string:
		if strings.IndexByte(v, 1) >= 0 {
			return unescapeNUL.Replace(v)
		}
	case bool:
		return value.Bool(v)
	case int32:
		return int64(v)
	case pgtype.Numeric:
		n := v.Int.Uint64()
		for range v.Exp {
			n *= 10
		}
		return value.Uint(n)
	}
	return cell
}

func (s *postgresSession) begin(ctx context.Context, writes bool) error {
	sql := "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	if writes {
		// Each later statement sees all that the lock's earlier holders wrote.
		sql = "BEGIN ISOLATION LEVEL READ COMMITTED; " + s.writeLock
	}
	err := s.connected(ctx, func() (bool, error) {
		_, err := s.conn.Exec(ctx, sql)
		return true, err
	})
	s.inTransaction = true
	if err != nil {
		s.rollBack()
	}
	return err
}

func (s *postgresSession) commit() error {
	if s.broken() {
		return errUnreachable
	}
	ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
	defer cancel()
	s.inTransaction = false
	tag, err := s.conn.Exec(ctx, "COMMIT")
	switch {
	case err == nil && tag.String() != "COMMIT":
		return pgx.ErrTxCommitRollback
	case err != nil && (s.broken() || ctx.Err() != nil):
		return fmt.Errorf("%w: %w", errCommitLost, err)
	}
	return s.classify(ctx, err)
}

func (s *postgresSession) rollBack() {
	if s.inTransaction && !s.broken() {
		ctx, cancel := context.WithTimeout(context.Background(), endTimeout)
		defer cancel()
		if _, err := s.conn.Exec(ctx, "ROLLBACK"); err != nil {
			_ = s.Close() // which rolls back
		}
	}
	s.inTransaction = false
}

// classify adds the fault that err stands for, if any.
func (s *postgresSession) classify(ctx context.Context, err error) error {
	var code string
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		code = e.Code
	}
	var f fault
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case s.broken():
		f = errUnreachable
	case code == "53100": // disk_full
		f = errFull
	case code == "55P03" || code == "40P01": // lock_not_available, deadlock_detected
		f = errLocked
	case code == "25006": // read_only_sql_transaction: after a failover, the next connection may find the primary
		_ = s.Close()
		f = errUnreachable
	case code == "54000": // program_limit_exceeded
		e := errorf(Invalid, "a value is too long for PostgreSQL, "+
			"which indexes about 2,600 bytes of an id, or of an edge's two ends")
		e.Cause = err
		return e
	default:
		return err
	}
	return fmt.Errorf("%w: %w", f, err)
}
