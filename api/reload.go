package api

import (
	"context"
	"os"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/base/reload"
)

// lookEvery is how often a server looks whether its files have changed.
const lookEvery = time.Second

// Reload reads the server's files again: tokens, trust, policy and certificate.
// A server does so by itself within five seconds of a change, and [Server.Run]
// on SIGHUP. A bad file is logged, and what it held before stays in force.
// Calls in flight finish under what they started with.
func (s *Server) Reload() {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	s.reload(true)
}

// reloadIfDue needs no goroutine of its own, which a server that is mounted
// would have to be told to stop.
func (s *Server) reloadIfDue() {
	due := func() bool { return time.Since(s.started)-time.Duration(s.looked.Load()) >= lookEvery }
	if !due() {
		return
	}
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if due() {
		s.reload(false)
	}
}

// watchFiles keeps a listening server up to date until ctx ends, so that no
// request waits for a document to be read.
func (s *Server) watchFiles(ctx context.Context, hangup <-chan os.Signal) {
	tick := time.NewTicker(lookEvery / 2)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangup:
			s.Reload()
		case <-tick.C:
			s.reloadIfDue()
		}
	}
}

// reload reads what has changed, or everything if asked. Tokens come first,
// and take effect before anything slow is read.
func (s *Server) reload(asked bool) {
	defer s.flushLog()
	defer func() { s.looked.Store(int64(time.Since(s.started))) }()
	if s.released {
		return
	}
	f := &s.files
	refresh(s, "tokens", &f.tokens, asked, false)
	f.trust.Current.RereadAdmissions()
	refresh(s, "certificate", &f.certificate, asked, false)
	if s.audit != nil {
		s.logReload("audit log", s.audit.Reopen(), false)
	}
	changed := false
	for _, api := range f.apis {
		changed = refresh(s, strings.TrimSpace(api.name+" API"), &api.Value, asked, false) || changed
	}
	// The scopes in the OAuth metadata follow the APIs, and the policy is checked against both.
	changed = refresh(s, "trust", &f.trust, asked, changed) || changed
	if refresh(s, "policy", &f.policy, asked, changed) || changed {
		s.runtime.Replace(s.contents())
	}
}

// refresh reads a value again if it is stale or outdated, and reports whether it is new.
func refresh[T any](s *Server, what string, v *reload.Value[T], asked, outdated bool) bool {
	stale := v.Stale(asked)
	if !stale && !outdated {
		return false
	}
	err := v.Read()
	s.logReload(what, err, stale)
	return err == nil
}

const notReloaded = "not reloaded; the old one stays"

func (s *Server) logReload(what string, err error, announce bool) {
	if err != nil {
		s.opts.Logger.Error(notReloaded, "what", what, "error", err.Error())
	} else if announce {
		s.opts.Logger.Info("reloaded", "what", what)
	}
}
