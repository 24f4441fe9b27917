package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/core/wire"
)

// defaultSeconds is the longest life of an admission file, and of the tokens
// that it admits, unless the trust file says otherwise.
const defaultSeconds = 300

// oidcTrust is the content of an OIDC trust file.
type oidcTrust struct {
	Version  int    `json:"version"`
	Issuer   string `json:"issuer"`
	Resource string `json:"resource"`
	issuer
	ScopesSupported     []string       `json:"scopes_supported"`
	AdmissionFile       string         `json:"admission_file"`
	Admit               jsontext.Value `json:"admit"`
	MaxTokenSeconds     *int           `json:"max_token_seconds"`
	MaxAdmissionSeconds *int           `json:"max_admission_seconds"`

	resource     *url.URL
	maxAdmission time.Duration
	// demanded is [Config.Scopes].
	demanded []string
	// Tokens are judged by published keys and Admit, or else by an admission file.
	published *issuerKeys
	admitted  map[string]string
	admission *admissionFile
}

func (t *oidcTrust) validate() (err error) {
	if t.Version != 1 {
		return errVersion
	}
	if _, err = parseIdentifier("issuer", t.Issuer); err != nil {
		return err
	}
	if t.resource, err = parseIdentifier("resource", t.Resource); err != nil {
		return err
	}
	t.ScopeCheck = cmp.Or(t.ScopeCheck, checkAlways)
	if !slices.Contains([]scopeCheck{checkAlways, checkIfPresent, checkNever}, t.ScopeCheck) {
		return fmt.Errorf("scope_check must be %s, %s or %s", checkAlways, checkIfPresent, checkNever)
	}
	tokenSeconds := defaultSeconds
	byFile := t.AdmissionFile != ""
	switch {
	case byFile == (t.Admit != nil):
		return errors.New("exactly one of admission_file and admit is required")
	case t.Organization == "" && (byFile || t.OrganizationClaim != ""):
		return errors.New("organization is required")
	case !byFile && t.MaxAdmissionSeconds != nil:
		return errors.New("max_admission_seconds needs admission_file")
	case !byFile:
		tokenSeconds = int(longestLifetime.Seconds())
		if t.admitted, err = parseAdmit(t.Admit); err != nil {
			return err
		}
	}
	t.oauth, t.soleAudience, t.clientAsAudience = true, byFile, t.Audience != ""
	t.Audience, t.minLifetime = cmp.Or(t.Audience, t.Resource), time.Second
	if t.maxLifetime, err = seconds("max_token_seconds", t.MaxTokenSeconds, tokenSeconds); err != nil {
		return err
	}
	t.maxAdmission, err = seconds("max_admission_seconds", t.MaxAdmissionSeconds, defaultSeconds)
	return err
}

func parseAdmit(admit jsontext.Value) (map[string]string, error) {
	var word string
	if json.Unmarshal(admit, &word) == nil && word == "all" {
		return nil, nil
	}
	var subjects []string
	if json.Unmarshal(admit, &subjects) != nil || subjects == nil || slices.Contains(subjects, "") {
		return nil, errors.New(`admit must be "all" or a list of subjects`)
	}
	admitted := make(map[string]string, len(subjects))
	for _, subject := range subjects {
		admitted[subject] = subject
	}
	return admitted, nil
}

func seconds(field string, stated *int, otherwise int) (time.Duration, error) {
	n := *cmp.Or(stated, &otherwise)
	if most := int(longestLifetime.Seconds()); n < 1 || n > most {
		return 0, fmt.Errorf("%s must be between 1 and %d", field, most)
	}
	return time.Duration(n) * time.Second, nil
}

// parseIdentifier parses the URL that names an issuer or a resource.
func parseIdentifier(field, text string) (*url.URL, error) {
	u, err := parseSecureURL(field, text)
	if err == nil && strings.ContainsAny(text, `?#"\ `) {
		return nil, fmt.Errorf("%s must have no query, fragment, quote or space", field)
	}
	return u, err
}

func parseSecureURL(field, text string) (*url.URL, error) {
	if u, err := url.Parse(text); err == nil && u.Hostname() != "" && u.User == nil {
		if u.Scheme == "https" || u.Scheme == "http" && wire.IsLoopback(u.Hostname()) {
			return u, nil
		}
	}
	return nil, fmt.Errorf("%s must be an https URL, or http on loopback, without a user", field)
}

func (a *Authenticator) addOIDC(cfg Config) error {
	t := &oidcTrust{demanded: cfg.Scopes}
	if err := readFile(cfg.OIDCTrust, t); err != nil {
		return err
	}
	if a.issuers[t.Issuer] != nil {
		return fmt.Errorf("%s: issuer %q is also that of the signed tokens; each source needs its own",
			cfg.OIDCTrust, t.Issuer)
	}
	a.oidc, a.issuers[t.Issuer] = t, &t.issuer
	previous := &oidcTrust{}
	if p := cfg.Previous; p != nil && p.oidc != nil && p.oidc.Issuer == t.Issuer {
		previous = p.oidc
	}
	if t.AdmissionFile != "" {
		t.admission = &admissionFile{path: textfile.Resolve(filepath.Dir(cfg.OIDCTrust), t.AdmissionFile), trust: t}
		t.roster = t.admission.roster
		return t.admission.start(previous.admission)
	}
	t.published = cmp.Or(previous.published, &issuerKeys{issuer: t.Issuer, logger: a.logger})
	t.roster = func(ctx context.Context, newer bool) (roster, error) {
		keys, err := t.published.keys(ctx, newer)
		return roster{keys: keys, principals: t.admitted}, err
	}
	return nil
}
