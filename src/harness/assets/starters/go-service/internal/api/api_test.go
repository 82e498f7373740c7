package api

import (
	"net/http/httptest"
	"testing"
)

func TestTheServiceReportsThatItIsHealthy(t *testing.T) {
	response := httptest.NewRecorder()
	Routes().ServeHTTP(response, httptest.NewRequest("GET", "/health", nil))
	if got := response.Body.String(); got != "ok" {
		t.Errorf("got %q, want ok", got)
	}
}
