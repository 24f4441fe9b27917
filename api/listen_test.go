package api_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lockstep/lockstep/api"
)

func TestCORSIsForAllowedOriginsOnly(t *testing.T) {
	l := openLibrary(t, api.Options{Tokens: agentToken, AllowedOrigins: []string{
		"https://app.example.com", "https://B.example.com:443", "http://c.example.com:80", "http://d.example.com:443",
	}})
	for origin, want := range map[string]string{
		"https://b.example.com": "https://b.example.com", "http://c.example.com": "http://c.example.com",
		"http://d.example.com":    "",
		"https://app.example.com": "https://app.example.com", "https://other.example.com": "",
	} {
		preflight := httptest.NewRequest(http.MethodOptions, "http://localhost/mcp", nil)
		w := l.send(preflight, "", "Origin: "+origin, "Access-Control-Request-Method: POST",
			"Access-Control-Request-Headers: authorization,content-type")
		if got := w.Header().Get("Access-Control-Allow-Origin"); got != want || w.Code != http.StatusNoContent {
			t.Errorf("the preflight of %s gets %d and %q, want %q", origin, w.Code, got, want)
		}
		// A page must be able to read the challenge, to sign in.
		for _, token := range []string{"agent-secret", "wrong"} {
			header := l.listTools(token, "Origin: "+origin).Header()
			if header.Get("Access-Control-Allow-Origin") != want || header["Access-Control-Allow-Credentials"] != nil {
				t.Errorf("%s, with the token %s, gets %v", origin, token, header)
			}
		}
	}
}

// writeCertificate replaces the files with a self-signed certificate for loopback, and trusts it.
func writeCertificate(t *testing.T, opts api.Options, serial int64, trusted *x509.CertPool) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(serial), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	trusted.AppendCertsFromPEM(certificate)
	if err := errors.Join(err, keyErr, os.WriteFile(opts.TLSCert, append([]byte("\ufeff"), certificate...), 0o600),
		os.WriteFile(opts.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestHTTPSTakesANewCertificateWhileItRuns(t *testing.T) {
	dir, trusted, bound := t.TempDir(), x509.NewCertPool(), make(chan net.Addr, 1)
	opts := api.Options{
		Tokens: agentToken, Listen: "127.0.0.1:0", OnListen: func(a net.Addr) { bound <- a },
		TLSCert: filepath.Join(dir, "cert.pem"), TLSKey: filepath.Join(dir, "key.pem"),
	}
	writeCertificate(t, opts, 1, trusted)
	l := openLibrary(t, opts)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- l.server.Run(ctx) }()
	url := "https://" + (<-bound).String() + "/healthz"
	serves := func(serial int64) {
		t.Helper()
		for protocol, h2 := range map[int]bool{1: false, 2: true} {
			transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, ForceAttemptHTTP2: h2}
			resp, err := (&http.Client{Transport: transport}).Get(url)
			l.check(err)
			l.check(resp.Body.Close())
			transport.CloseIdleConnections()
			if got := resp.TLS.PeerCertificates[0].SerialNumber.Int64(); got != serial || resp.ProtoMajor != protocol {
				t.Errorf("got certificate %d over %s, want %d over HTTP/%d", got, resp.Proto, serial, protocol)
			}
		}
	}
	serves(1)
	writeCertificate(t, opts, 2, trusted)
	l.server.Reload()
	serves(2)
	l.check(os.WriteFile(opts.TLSKey, nil, 0o600))
	l.server.Reload()
	serves(2)
	stop()
	l.check(<-ended)
}
