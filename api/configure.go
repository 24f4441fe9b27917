package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"reflect"
	"strings"

	"github.com/lockstep/lockstep/internal/base/logging"
	"github.com/lockstep/lockstep/internal/base/program"
	"github.com/lockstep/lockstep/internal/core/fault"
	agentfiles "github.com/lockstep/lockstep/internal/core/files"
	"github.com/lockstep/lockstep/internal/core/surface"
	"github.com/lockstep/lockstep/internal/runtime/audit"
	"github.com/lockstep/lockstep/internal/runtime/server"
	"github.com/lockstep/lockstep/internal/runtime/state"
)

// start turns the options into the runtime's parts.
func (s *Server) start(svc Service) (err error) {
	o := &s.opts
	if err := o.check(); err != nil {
		return program.Usage(err)
	}
	if o.Logger == nil {
		if o.Logger, s.flushLog, err = logging.New(os.Stderr, o.LogLevel, o.LogFormat); err != nil {
			return program.Usage(err)
		}
	}
	if err := s.load(svc); err != nil {
		return err
	}
	contents := s.contents()
	cfg := o.runtimeConfig()
	cfg.PermittedOnly = o.ToolList == "permitted" || o.ToolList == "" && contents.Mounts[0].Name != ""
	if o.inProcess && o.Authenticator != nil {
		cfg.Observers = append(cfg.Observers, server.AuthenticateInProcess)
	}
	if o.Files != "" {
		if cfg.Files, err = agentfiles.OpenDir(o.Files); err != nil {
			return program.Usagef("%s: %w", o.setting("Files", "files"), err)
		}
		s.closers = append(s.closers, func(context.Context) error { return cfg.Files.Close() })
	}
	served := server.Merged(contents.Mounts)
	shared, err := s.openState(served.Name)
	if err != nil {
		return err
	}
	cfg.State = cmp.Or[state.Store](shared, new(state.Memory))
	if err := s.startTelemetry(&cfg, served); err != nil {
		return err
	}
	if err := s.openAuditLog(&cfg); err != nil {
		return err
	}
	if rate, ok := state.ParseRate(o.RateLimit); ok {
		cfg.Observers = append(cfg.Observers, server.RateLimit(rate, shared, o.Logger))
	}
	for _, intercept := range o.Interceptors {
		cfg.Interceptors = append(cfg.Interceptors, intercept.step)
	}
	s.runtime = server.New(cfg, contents)
	s.handler = allowOrigins(o.AllowedOrigins, s.runtime)
	return nil
}

func (o *Options) runtimeConfig() server.Config {
	cfg := server.Config{
		ReadToolsOnly:      o.Stdio && !o.Write,
		Search:             o.ToolMode == "search",
		Portable:           o.SchemaDialect == "portable",
		MaxRequestBytes:    o.MaxRequestBytes,
		MaxResultBytes:     o.MaxResultBytes,
		MaxConcurrent:      o.MaxConcurrent,
		MaxRouteConcurrent: o.MaxRouteConcurrent,
		MaxBufferedBytes:   o.MaxBufferedBytes,
		MaxBodyBytes:       o.MaxBodyBytes,
		CallWait:           o.CallWait,
		RouteTimeout:       o.RouteTimeout,
		ApprovalTTL:        o.ApprovalTTL,
		CheckResponses:     o.CheckResponses,
		BasePath:           strings.TrimSuffix(o.BasePath, "/"),
		Middleware:         o.Middleware,
		MapError:           o.MapError,
		RequestIDs:         o.AuditLog != "" || o.OTLPEndpoint != "",
		Logger:             o.Logger,
		Setting:            o.setting,
	}
	if o.ErrorEncoder != nil {
		cfg.ErrorEncoder = func(w http.ResponseWriter, e *fault.Error) { o.ErrorEncoder(w, publicError(e)) }
	}
	return cfg
}

// openState returns nil for a server that shares nothing.
func (s *Server) openState(namespace string) (state.Store, error) {
	setting := s.opts.setting("State", "state")
	if s.opts.State == "" {
		return nil, nil
	}
	if state.OpenRedis == nil {
		return nil, missingImport(setting, "redis")
	}
	store, err := state.OpenRedis(s.opts.State, namespace, s.opts.Logger)
	if err != nil {
		return nil, program.Usagef("%s: %w", setting, err)
	}
	s.closers = append(s.closers, func(context.Context) error { return store.Close() })
	return store, nil
}

func (s *Server) startTelemetry(cfg *server.Config, served *surface.Surface) error {
	o := &s.opts
	if o.OTLPEndpoint == "" && o.MetricsListen == "" {
		return nil
	}
	if server.NewTelemetry == nil {
		return missingImport(o.setting("OTLPEndpoint", "otlp-endpoint")+" or "+
			o.setting("MetricsListen", "metrics-listen"), "otel")
	}
	telemetry, err := server.NewTelemetry(server.TelemetryConfig{
		Service: served.Name, Version: served.Version,
		OTLPEndpoint: o.OTLPEndpoint, MetricsListen: o.MetricsListen, Logger: o.Logger,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, telemetry.Shutdown)
	cfg.Observers = append(cfg.Observers, telemetry.Observe)
	return nil
}

func (s *Server) openAuditLog(cfg *server.Config) (err error) {
	if s.opts.AuditLog == "" {
		return nil
	}
	if s.audit, err = audit.Open(s.opts.AuditLog, s.opts.Logger); err != nil {
		return err
	}
	s.closers = append(s.closers, func(context.Context) error { return s.audit.Close() })
	cfg.Observers = append(cfg.Observers, s.audit.Observe)
	cfg.Interceptors = append(cfg.Interceptors, s.audit.Intercept)
	return nil
}

// missingImport refuses a setting whose package the program does not link.
func missingImport(setting, pkg string) error {
	return fmt.Errorf("to use %s, the program must have the line: import _ %q",
		setting, reflect.TypeFor[Server]().PkgPath()+"/"+pkg)
}
