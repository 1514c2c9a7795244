package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"
)

// web is how the server of exporter differs from that of watch, which has the zero value.
type web struct {
	addressFlag string // for errors
	metricsPath string // It is clean, but may end with a slash, and then takes in the paths below it.
	tls         *tls.Config
}

// serve returns nil once ctx has ended.
func serve(ctx context.Context, f *flags, metrics, page http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(context.WithoutCancel(ctx), "tcp", f.listen)
	if err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(f.web.addressFlag, "-listen"), err)
	}
	address := url.URL{Scheme: "http", Host: listener.Addr().String(), Path: cmp.Or(f.web.metricsPath, "/metrics")}
	if f.web.tls != nil {
		address.Scheme, listener = "https", tls.NewListener(listener, f.web.tls)
	}
	if address.Path == "/" {
		log.Printf("serving %s", &address)
	} else {
		log.Printf("serving %s, and a status page at %s://%s/", &address, address.Scheme, address.Host)
	}
	server := &http.Server{
		Handler:           route(address.Path, metrics, page),
		ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		// A scrape in progress may finish, so that a restart does not show as a failed one.
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(stopping) // The process ends either way.
		return nil
	}
}

// route stands in for a ServeMux, which reads a path as a pattern, and panics at some.
func route(metricsPath string, metrics, page http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		asked := path.Clean("/" + r.URL.Path)
		isBelow := metricsPath != "/" && strings.HasSuffix(metricsPath, "/") && strings.HasPrefix(asked+"/", metricsPath)
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			page.ServeHTTP(w, r) // It refuses them.
		case asked == metricsPath || isBelow:
			metrics.ServeHTTP(w, r)
		case path.Base(asked) == "healthz" || strings.HasPrefix(r.UserAgent(), "kube-probe/"):
			// A restart mends nothing that a watcher can find, and the page's own check would first judge every group.
			// kafka_exporter answers at once on any path, so some charts probe / or a path of their own.
			_, _ = io.WriteString(w, "ok") // It fails only if the client has gone.
		default:
			page.ServeHTTP(w, r)
		}
	}
}
