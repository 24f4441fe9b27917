package model

import "fmt"

// A Diagnostic is a problem at a place in a schema, a query or loaded text.
// Lines and columns count from 1.
type Diagnostic struct {
	Line    int    `json:"line"`
	Column  int    `json:"column"`
	Message string `json:"message"`
}

func (d *Diagnostic) Error() string { return fmt.Sprintf("%d:%d: %s", d.Line, d.Column, d.Message) }

// InWords is Error for a reader who is not looking at a compiler's output.
func (d *Diagnostic) InWords() string {
	return fmt.Sprintf("line %d, column %d: %s", d.Line, d.Column, d.Message)
}

// Errorf returns a diagnostic for a place.
func (at Position) Errorf(format string, args ...any) *Diagnostic {
	return &Diagnostic{at.Line, at.Column, fmt.Sprintf(format, args...)}
}

// Fail ends the [Try] in progress with a diagnostic.
func (at Position) Fail(format string, args ...any) { Abort(at.Errorf(format, args...)) }

type abort struct{ err error }

// Abort ends the [Try] in progress, unless err is nil. Parsing, checking, loading and
// running all stop at the first problem, however deep they are.
func Abort(err error) {
	if err != nil {
		panic(abort{err})
	}
}

// Must returns v, or aborts.
func Must[T any](v T, err error) T {
	Abort(err)
	return v
}

// Try returns what work returns, or the error with which it aborts.
func Try[T any](work func() T) (result T, err error) {
	defer func() {
		switch stop := recover().(type) {
		case nil:
		case abort:
			err = stop.err
		default:
			panic(stop)
		}
	}()
	return work(), nil
}

// A Refusal is a mistake in a request that has no place in a text.
type Refusal struct {
	// Code is the API's name for this kind of refusal. Empty means bad_request.
	Code    string
	Message string
}

// Refuse aborts with a refusal that has no code.
func Refuse(format string, args ...any) { Abort(&Refusal{Message: fmt.Sprintf(format, args...)}) }

func (r *Refusal) Error() string { return r.Message }

// A LimitError says that a request needs more of something than it may have.
type LimitError struct {
	Resource      string
	Limit, Actual int64
	// Advice says how to stay within the limit. It may be empty.
	Advice string
}

func (e *LimitError) Error() string {
	message := fmt.Sprintf("%s is over the limit of %d", e.Resource, e.Limit)
	if e.Advice != "" {
		message += "; " + e.Advice
	}
	return message
}
