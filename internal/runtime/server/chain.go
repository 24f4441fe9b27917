package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"runtime/debug"

	"github.com/lockstep/lockstep/internal/core/fault"
	"github.com/lockstep/lockstep/internal/runtime/limits"
)

// serve is the chain inside its observers. Its error is what the caller is told.
func serve(ctx context.Context, x *Exchange) error {
	if x.Refused != nil {
		return x.Refused
	}
	if refusal := x.run(ctx); refusal != nil {
		return refusal
	}
	return nil
}

// observe shows the observers a call that was refused before it had an operation.
func (c *catalog) observe(ctx context.Context, x *Exchange) *fault.Error {
	x.catalog = c
	return fault.From(c.chain(ctx, x))
}

func (x *Exchange) run(ctx context.Context) (refusal *fault.Error) {
	defer func() {
		if r := recover(); r != nil {
			refusal = x.recovered(r)
		}
	}()
	defer x.releaseUpload()
	err := x.admit(ctx)
	if err == nil {
		x.Writer = x
		err = x.catalog.intercepted(context.WithValue(ctx, exchangeKey{}, x), x)
	}
	if err == nil || x.refusalWritten {
		x.begin()
	}
	switch {
	case x.withheld != nil:
		return x.withheld
	case err != nil && x.refusalWritten:
		return fault.From(err)
	case err != nil:
		return x.explain(ctx, err)
	case x.stillHandling():
	case x.isShort():
		return x.explain(ctx, errShortBody)
	case x.catalog.cfg.CheckResponses:
		x.checkResponse()
	}
	return nil
}

// admit is everything that comes before the interceptors.
func (x *Exchange) admit(ctx context.Context) error {
	if x.Tool == nil {
		if err := x.bindRoute(); err != nil {
			return err
		}
	}
	if err := x.findResource(); err != nil {
		return err
	}
	if err := x.Input.Check(); err != nil {
		return err
	}
	if err := x.checkRule(ctx); err != nil {
		return err
	}
	return x.Input.Admitted()
}

func (x *Exchange) releaseUpload() {
	if x.Input != nil && x.Input.Uploading() {
		x.afterHandler(x.Input.Close)
	}
}

// handle is the end of the chain.
func handle(ctx context.Context, x *Exchange) error {
	x.handled = true
	if x.catalog.middleware != nil {
		return x.runMiddleware(ctx)
	}
	return x.callHandler(ctx, x.Writer)
}

func (x *Exchange) callHandler(ctx context.Context, w http.ResponseWriter) error {
	return x.Input.Blame(x.Mount.handlers[x.route.Index](ctx, w, &x.Input.Request))
}

var (
	errInternal = fault.New(fault.Internal, "internal error")
	// errPanicked is the cause of the refusal that stands for a panic.
	errPanicked = errors.New("panic")
)

// uncertain returns a refusal with its effects unknown.
func uncertain(refusal *fault.Error) *fault.Error {
	unknown := *refusal
	unknown.Action = fault.Reconcile
	return &unknown
}

// explain returns what the caller is told of an error, and logs the rest.
func (x *Exchange) explain(ctx context.Context, err error) *fault.Error {
	refusal := x.catalog.refusalOf(err)
	write := x.handled && !x.Operation.ReadOnly
	if reading := x.reading.Load(); reading != nil {
		ctx, write = *reading, false
	}
	if refusal.Code == fault.Internal && !write && ctx.Err() != nil {
		return limits.Interrupted(ctx.Err())
	}
	if refusal.Cause != nil && refusal.HTTPStatus() >= http.StatusInternalServerError {
		x.catalog.cfg.Logger.Error("operation failed", "operation", x.Operation.ID, "error", refusal.Cause)
	}
	if refusal.Code == fault.Internal && write {
		return uncertain(refusal)
	}
	return refusal
}

// refusalOf lets the program word an error of its own.
func (s *Server) refusalOf(err error) *fault.Error {
	if _, worded := errors.AsType[*fault.Error](err); !worded && s.cfg.MapError != nil {
		err = cmp.Or(s.cfg.MapError(err), err)
	}
	return fault.From(err)
}

func (x *Exchange) recovered(r any) *fault.Error {
	// A panic's own value may hold arguments; the runtime's errors do not.
	cause := fmt.Sprintf("a %T", r)
	if fatal, ok := r.(runtime.Error); ok {
		cause = fatal.Error()
	}
	x.catalog.cfg.Logger.Error("panic", "operation", x.Operation.ID, "cause", cause, "stack", string(debug.Stack()))
	refusal := *x.explain(context.Background(), errInternal)
	refusal.Cause = errPanicked
	return &refusal
}
