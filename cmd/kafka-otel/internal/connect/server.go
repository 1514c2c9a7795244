package connect

import "crypto/tls"

// File is a path, with the flag that gave it.
type File struct{ Flag, Path string }

// ServerTLS returns the settings of a server of our own, from files in PEM. Each connection gets the files that
// are on disk by then, as one to a broker does. If clients has a path, only their authorities' certificates get in.
func ServerTLS(certificate, key, clients File) (*tls.Config, error) {
	read := func(now files) (credentials, error) {
		s := &settings{files: now}
		content := func(file File) []byte { return s.readFile(setting{file.Flag, file.Path}) }
		config := &tls.Config{Certificates: s.pemIdentity(key.Flag, content(key), certificate.Flag, content(certificate), setting{})}
		if clients.Path != "" {
			config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, pool(s.pemCertificates(clients.Flag, content(clients)))
		}
		return credentials{tls: config}, s.err
	}
	r := &renewing{read: read, files: files{}}
	var err error
	if r.usable, err = read(r.files); err != nil {
		return nil, err
	}
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return r.current().tls, nil }}, nil
}
