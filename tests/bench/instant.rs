//! A loopback server that answers every request at once, for the benchmarks. It ends with its standard input.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

const REPLY: &[u8] = b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 8\r\n\r\n{\"id\":1}";

fn converse(mut stream: &TcpStream) -> Option<()> {
    let (mut reader, mut line, mut length) = (BufReader::new(stream), String::new(), 0);
    loop {
        line.clear();
        reader.read_line(&mut line).ok().filter(|count| *count > 0)?;
        if let Some(stated) = line.strip_prefix("content-length:") {
            length = stated.trim().parse().ok()?;
        } else if line == "\r\n" {
            std::io::copy(&mut reader.by_ref().take(std::mem::take(&mut length)), &mut std::io::sink()).ok()?;
            stream.write_all(REPLY).ok()?;
        }
    }
}

fn main() -> std::io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("http://{}", listener.local_addr()?);
    std::thread::spawn(move || {
        listener.incoming().flatten().for_each(|stream| _ = std::thread::spawn(move || converse(&stream)))
    });
    std::io::stdin().read_to_end(&mut vec![]).map(drop)
}
