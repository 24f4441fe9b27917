package api

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockstep/lockstep/internal/runtime/audit"
	"github.com/lockstep/lockstep/internal/runtime/server"
)

// A Server serves a service's routes, /mcp, /healthz and /openapi.json. It is
// an http.Handler, and can also listen by itself.
type Server struct {
	opts    Options
	runtime *server.Server
	// handler is the runtime, inside CORS if origins are allowed.
	handler  http.Handler
	audit    *audit.Log
	closers  []func(context.Context) error
	flushLog func()

	// reloading guards files and released.
	reloading sync.Mutex
	files     files
	released  bool
	// looked is when the files were last looked at, as the time since started.
	started     time.Time
	looked      atomic.Int64
	certificate atomic.Pointer[tls.Certificate]
}

// NewServer checks the options and reads the files that they name. It opens no
// outbound connection.
func NewServer(svc Service, opts Options) (*Server, error) {
	s := &Server{opts: opts, flushLog: func() {}, started: time.Now()}
	s.opts.fillDefaults()
	if err := s.start(svc); err != nil {
		return nil, errors.Join(err, s.release(context.Background()))
	}
	s.flushLog()
	return s, nil
}

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.reloadIfDue()
	s.handler.ServeHTTP(w, r)
}

// Shutdown refuses new requests with 503, waits for running writes until ctx
// ends, and stops background work. [Server.Run] does the same; a program with its own
// http.Server calls it before exiting, since a write can outlive its request.
func (s *Server) Shutdown(ctx context.Context) error {
	return errors.Join(s.runtime.Shutdown(ctx), s.release(ctx))
}

func (s *Server) release(ctx context.Context) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	defer s.flushLog()
	if s.released {
		return nil
	}
	s.released = true
	var errs []error
	for _, shutdown := range s.closers {
		errs = append(errs, shutdown(ctx))
	}
	return errors.Join(errs...)
}
