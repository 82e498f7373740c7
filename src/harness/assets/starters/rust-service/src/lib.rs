/// The HTTP response to a request's first line.
pub fn respond(request_line: &str) -> String {
    let (status, body) = if request_line.starts_with("GET /health ") {
        ("200 OK", "ok")
    } else {
        ("404 Not Found", "not found")
    };
    let length = body.len();
    format!("HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}")
}
