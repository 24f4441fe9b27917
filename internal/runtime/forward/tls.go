package forward

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/lockstep/lockstep/internal/base/textfile"
	"github.com/lockstep/lockstep/internal/base/transport"
	"github.com/lockstep/lockstep/internal/core/fault"
)

// TLSFiles name PEM files. Each may be empty.
type TLSFiles struct {
	// CA holds the authorities to trust, in place of the system's.
	CA string
	// Cert and Key are a client certificate. Without Key, Cert holds both.
	Cert, Key string
}

// Transport reads the files, and returns a transport that uses them.
func (f TLSFiles) Transport() (*transport.Transport, error) {
	if f == (TLSFiles{}) {
		return transport.Shared, nil
	}
	config := &tls.Config{}
	if f.CA != "" {
		text, err := textfile.Read(f.CA, textfile.MaxPEMBytes)
		if err != nil {
			return nil, fmt.Errorf("the upstream's CA: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("the upstream's CA: %s holds no PEM certificate", f.CA)
		}
	}
	if f.Cert == "" && f.Key != "" {
		return nil, errors.New("the client certificate for the upstream: a key is given, but no certificate")
	}
	if f.Cert != "" {
		pair, err := textfile.ReadKeyPair(f.Cert, cmp.Or(f.Key, f.Cert))
		if err != nil {
			return nil, fmt.Errorf("the client certificate for the upstream: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return transport.New(config), nil
}

func tlsFailure(err *transport.TLSError) *fault.Error {
	failure := fault.New(fault.BadGateway, "%s", tlsAdvice(err))
	failure.Action, failure.Cause = fault.Fix, err
	return failure
}

// tlsAdvice says what the operator has to fix. It names no host.
func tlsAdvice(err *transport.TLSError) string {
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](err)
	switch {
	case errors.As(err, new(x509.HostnameError)):
		return "the upstream's certificate is for another name; the operator must use that name in --upstream"
	case isInvalid && invalid.Reason == x509.Expired:
		return "the upstream's certificate is out of date; the operator must renew it, or set the clock"
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "the upstream's certificate is not trusted; the operator must give its CA with --upstream-ca"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "the upstream does not speak TLS; the operator must correct the scheme or port of --upstream"
	case err.RefusedClient():
		return "the upstream refused the TLS handshake; " +
			"the operator must give a client certificate that it accepts, with --upstream-cert and --upstream-key"
	}
	return "the upstream refused TLS; the operator must check its name in --upstream, and that it has TLS 1.2"
}
