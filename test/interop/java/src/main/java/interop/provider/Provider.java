package interop.provider;

import interop.NoLogin;
import interop.Product;
import java.io.IOException;
import java.time.Instant;
import java.time.LocalDate;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Import;
import org.springframework.http.HttpStatusCode;
import org.springframework.web.bind.annotation.*;
import org.springframework.web.multipart.MultipartFile;
import org.springframework.web.server.ResponseStatusException;

/** A Spring MVC service as teams write one: no method says what it produces. */
@SpringBootApplication
@Import(NoLogin.class)
@RestController
public class Provider {
  @Value("${server.port}")
  int port;

  public static void main(String[] args) {
    SpringApplication.run(Provider.class, args);
  }

  @GetMapping("/port")
  int port() {
    return port;
  }

  @GetMapping("/echo")
  String echo(@RequestParam String text) {
    return text;
  }

  @GetMapping("/bytes")
  byte[] bytes() {
    return new byte[] {0, -1, 10};
  }

  @GetMapping("/products/{id}")
  Product product(@PathVariable Long id) {
    return new Product(id, "Café ☕", LocalDate.of(2024, 2, 29), Instant.ofEpochSecond(1700000000));
  }

  /** As text, which shows what Java has understood. */
  @PostMapping("/products")
  String add(@RequestBody Product product) {
    return product.toString();
  }

  @DeleteMapping("/products/{id}")
  void remove(@PathVariable Long id) {}

  @GetMapping("/search")
  String search(@RequestParam List<Long> ids, @RequestParam Instant since) {
    return ids + " since " + since;
  }

  @PostMapping(path = "/form", consumes = "application/x-www-form-urlencoded")
  Map<String, Object> form(@RequestParam String name, @RequestParam List<String> tags) {
    return Map.of("name", name, "tags", tags);
  }

  @PostMapping("/upload")
  Map<String, String> upload(@RequestPart MultipartFile file, @RequestParam String title)
      throws IOException {
    String hex = HexFormat.of().formatHex(file.getBytes());
    return Map.of("title", title, "file", file.getOriginalFilename(), "hex", hex);
  }

  @GetMapping("/status/{code}")
  void fail(@PathVariable int code) {
    throw new ResponseStatusException(HttpStatusCode.valueOf(code));
  }
}
