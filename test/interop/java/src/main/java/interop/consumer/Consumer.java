package interop.consumer;

import feign.FeignException;
import interop.NoLogin;
import interop.Product;
import java.time.Instant;
import java.time.LocalDate;
import java.util.List;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cloud.client.discovery.DiscoveryClient;
import org.springframework.cloud.openfeign.EnableFeignClients;
import org.springframework.cloud.openfeign.FeignClient;
import org.springframework.context.annotation.Import;
import org.springframework.web.bind.annotation.*;

/** Calls `stock`, which it finds through Eureka, and reports what it got as text. */
@SpringBootApplication
@EnableFeignClients
@Import(NoLogin.class)
@RestController
public class Consumer {
  @FeignClient("stock")
  public interface Stock {
    @GetMapping("/stock")
    List<String> skus(@RequestParam("sku") List<String> skus);

    @PostMapping("/stock")
    Product add(@RequestBody Product product);

    @GetMapping("/stock/missing")
    Product missing();
  }

  @Autowired Stock stock;
  @Autowired DiscoveryClient discovery;

  public static void main(String[] args) {
    SpringApplication.run(Consumer.class, args);
  }

  @GetMapping("/instances")
  String instances() {
    return discovery.getInstances("stock").stream().map(at -> at.getUri()).toList().toString();
  }

  @GetMapping("/skus")
  String skus() {
    return stock.skus(List.of("a 1", "é")).toString();
  }

  @GetMapping("/add")
  String add() {
    return stock.add(new Product(7L, "Tea", LocalDate.of(2024, 2, 29), Instant.EPOCH)).toString();
  }

  @GetMapping("/missing")
  String missing() {
    try {
      return stock.missing().toString();
    } catch (FeignException error) {
      return error.getClass().getSimpleName();
    }
  }
}
