package web

import (
	"embed"
	"encoding/json"
	"net/http"
	"path"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg
var page embed.FS

// pageTypes does not go by the system's table, which may call a script plain text.
var pageTypes = map[string]string{
	".html": "text/html; charset=utf-8",
	".css":  "text/css; charset=utf-8",
	".js":   "text/javascript; charset=utf-8",
	".svg":  "image/svg+xml",
}

func (s *service) addPage() {
	s.route("GET /v1/server", func(w http.ResponseWriter, _ *http.Request) error {
		document, err := json.Marshal(map[string][]string{"flags": append([]string{}, s.Flags...)})
		if err == nil {
			reply(w, http.StatusOK, jsonType, append(document, '\n'))
		}
		return err
	})
	files, _ := page.ReadDir("page") // what is embedded can be read
	for _, file := range files {
		content, _ := page.ReadFile("page/" + file.Name())
		route := "/" + file.Name()
		if route == "/index.html" {
			route = "/{$}"
		}
		s.addFile(route, pageTypes[path.Ext(file.Name())], content)
	}
}
