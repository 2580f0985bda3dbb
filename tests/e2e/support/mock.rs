//! A loopback HTTP/1.1 server that answers from a closure, and keeps what it was sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Seen {
    pub method: String,
    /// The path and query, as sent.
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    /// The client's port.
    pub connection: u16,
}

impl Seen {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Reply {
    /// 0 closes the connection.
    status: u16,
    headers: String,
    body: Vec<u8>,
    delay: Duration,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn bytes(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into(), ..Self::default() }.with("content-type", content_type)
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::bytes(status, "application/json", body.to_string())
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn after(self, milliseconds: u64) -> Self {
        Self { delay: Duration::from_millis(milliseconds), ..self }
    }
}

type Handler = Mutex<dyn FnMut(&Seen) -> Reply + Send>;

pub struct Mock {
    pub url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    stopped: Arc<AtomicBool>,
}

impl Mock {
    pub fn start(handler: impl FnMut(&Seen) -> Reply + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            seen: Arc::default(),
            stopped: Arc::default(),
        };
        let (handler, seen, stopped): (Arc<Handler>, _, _) =
            (Arc::new(Mutex::new(handler)), mock.seen.clone(), mock.stopped.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::Relaxed)) {
                let (handler, seen, stopped) = (handler.clone(), seen.clone(), stopped.clone());
                std::thread::spawn(move || converse(stream, &handler, &seen, &stopped));
            }
        });
        mock
    }

    pub fn ok() -> Self {
        Self::start(|_| Reply::status(200))
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn wait_for(&self, requests: usize) {
        assert!((0..3000).any(|_| {
            std::thread::sleep(Duration::from_millis(20));
            self.seen.lock().unwrap().len() >= requests
        }));
    }

    pub fn stop(&self) {
        if !self.stopped.swap(true, Ordering::Relaxed) {
            let _ = TcpStream::connect(&self.url["http://".len()..]);
        }
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.stop();
    }
}

fn converse(mut stream: TcpStream, handler: &Handler, all: &Mutex<Vec<Seen>>, stopped: &AtomicBool) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let connection = stream.peer_addr().ok()?.port();
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    loop {
        let mut head = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = head.next().filter(|_| !stopped.load(Ordering::Relaxed))?;
        let headers = head
            .filter_map(|line| line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())))
            .collect();
        let mut words = first.split(' ').map(String::from);
        let mut seen = Seen { method: words.next()?, target: words.next()?, headers, body: vec![], connection };
        seen.body = vec![0; seen.header("content-length").map_or(Some(0), |length| length.parse().ok())?];
        reader.read_exact(&mut seen.body).ok()?;
        let Reply { status, headers, body, delay } = handler.lock().unwrap()(&seen);
        all.lock().unwrap().push(seen);
        std::thread::sleep(delay);
        (status != 0).then_some(())?;
        stream
            .write_all(
                &[format!("HTTP/1.1 {status} X\r\ncontent-length: {}\r\n{headers}\r\n", body.len()).as_bytes(), &body]
                    .concat(),
            )
            .ok()?;
    }
}
