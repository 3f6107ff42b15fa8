//! Runs the real binary, and the test bed's servers, for all end-to-end tests.

#![allow(
    dead_code,
    unused_imports,
    reason = "each test target uses its own part"
)]
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "helpers of tests")]

mod teardown;

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    thread,
};

pub(crate) use teardown::{Run, Running, Teardown};
pub(crate) use teardown_testbed::{
    Server, cache, python, repository, run_python, testbed, wait_until,
};

/// The text of a file, or of every file in a directory and below it.
pub(crate) fn all_text_below(path: &Path) -> String {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .map(|it| all_text_below(&it.unwrap().path()))
            .collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

/// The URL of a server whose every reply is a success that never ends.
pub(crate) fn endless_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let flood = |mut stream: TcpStream| -> io::Result<u64> {
        BufReader::new(&stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .for_each(drop);
        stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
        io::copy(&mut io::repeat(b' '), &mut stream)
    };
    thread::spawn(move || {
        listener
            .incoming()
            .flatten()
            .for_each(|stream| drop(flood(stream)))
    });
    url
}
