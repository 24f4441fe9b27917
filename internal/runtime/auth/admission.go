package auth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/lockstep/lockstep/internal/base/textfile"
)

const (
	maxAdmissionKeys = 4
	maxPrincipals    = 1000
)

// admission is the content of an admission file.
type admission struct {
	Version    int               `json:"version"`
	Issuer     string            `json:"issuer"`
	Resource   string            `json:"resource"`
	Revision   *uint64           `json:"revision"`
	CapturedAt time.Time         `json:"captured_at"`
	ExpiresAt  time.Time         `json:"expires_at"`
	Keys       []jose.JSONWebKey `json:"keys"`
	Principals []struct {
		Subject string `json:"subject"`
		ID      string `json:"principal_id"`
	} `json:"principals"`

	trust  *oidcTrust
	roster roster
	// text is what it was read from.
	text []byte
}

func (d *admission) validate() error {
	switch {
	case d.Version != 1:
		return errVersion
	case d.Issuer != d.trust.Issuer:
		return errors.New("issuer is not that of the trust file")
	case d.Resource != d.trust.Resource:
		return errors.New("resource is not that of the trust file")
	case d.Revision == nil:
		return errors.New("revision is required")
	case d.CapturedAt.IsZero() || d.ExpiresAt.IsZero():
		return errors.New("captured_at and expires_at are required")
	case !d.ExpiresAt.After(d.CapturedAt) || d.ExpiresAt.Sub(d.CapturedAt) > d.trust.maxAdmission:
		return fmt.Errorf("expires_at must follow captured_at by at most %.0f seconds", d.trust.maxAdmission.Seconds())
	case time.Until(d.CapturedAt) > clockSkew:
		// Dating a file ahead would make it last past the maximum.
		return errors.New("captured_at is in the future")
	case len(d.Keys) > maxAdmissionKeys:
		return fmt.Errorf("keys is over the limit of %d", maxAdmissionKeys)
	case len(d.Principals) > maxPrincipals:
		return fmt.Errorf("principals is over the limit of %d", maxPrincipals)
	}
	keys, err := newKeySet(d.Keys)
	if err != nil {
		return err
	}
	principals := make(map[string]string, len(d.Principals))
	for i, p := range d.Principals {
		switch {
		case p.Subject == "" || p.ID == "":
			return fmt.Errorf("principals[%d]: subject and principal_id are required", i)
		case principals[p.Subject] != "":
			return fmt.Errorf("principals[%d]: subject %q is repeated", i, p.Subject)
		}
		principals[p.Subject] = p.ID
	}
	d.roster = roster{keys: keys, principals: principals, expires: d.ExpiresAt}
	return nil
}

// An admissionFile follows the file that a publisher keeps rewriting.
type admissionFile struct {
	path    string
	trust   *oidcTrust
	current atomic.Pointer[admission]
	// logged is the problem that the file last had.
	logged string
}

func (f *admissionFile) roster(context.Context, bool) (roster, error) {
	return f.current.Load().roster, nil
}

// start puts the first snapshot in force. After a reload of the trust file it
// goes on from the previous one, so that a reload brings no older revision back.
func (f *admissionFile) start(previous *admissionFile) error {
	if previous != nil && previous.path == f.path {
		_ = f.accept(previous.current.Load().text) // the new trust file may not allow it
	}
	if err := f.load(); f.current.Load() == nil {
		return err
	}
	return nil // the next look reports what is wrong with the file
}

func (f *admissionFile) load() error {
	text, err := textfile.Read(f.path, maxFileBytes)
	if err != nil {
		return err
	}
	return f.accept(text)
}

// accept puts a file's text in force if it is valid and newer.
func (f *admissionFile) accept(text []byte) error {
	current := f.current.Load()
	if current != nil && bytes.Equal(text, current.text) {
		return nil
	}
	next := &admission{trust: f.trust, text: text}
	if err := decodeFile(f.path, text, next); err != nil {
		return err
	}
	if current != nil && *next.Revision <= *current.Revision {
		return fmt.Errorf("%s: revision %d is not higher than %d", f.path, *next.Revision, *current.Revision)
	}
	f.current.Store(next)
	return nil
}

// RereadAdmissions looks at the admission file, if there is one, and logs a lasting
// problem once. The Authenticator may be nil. Calls of it must not overlap.
func (a *Authenticator) RereadAdmissions() {
	if a == nil || a.oidc == nil || a.oidc.admission == nil {
		return
	}
	f := a.oidc.admission
	if err := f.load(); err == nil {
		f.logged = ""
	} else if err.Error() != f.logged {
		f.logged = err.Error()
		a.logger.Warn("admission file ignored", "error", f.logged, "in_force_until", f.current.Load().ExpiresAt)
	}
}
