package seckill;

import java.util.List;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Lazy;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;

/** Passes each request to the chosen stage. An unknown stage stops the start. */
@RestController
@Lazy(false)
class OrderController {
  private final Stage stage;

  OrderController(ListableBeanFactory beans, @Value("${seckill.stage}") String name) {
    List<String> names = List.of(beans.getBeanNamesForType(Stage.class));
    if (!names.contains(name)) {
      throw new IllegalArgumentException(
          "unknown STAGE '" + name + "'; choose from: " + String.join(", ", names));
    }
    stage = beans.getBean(name, Stage.class);
  }

  @PostMapping("/orders")
  Reply order(@RequestHeader("X-User-Id") long buyer) {
    return stage.order(buyer);
  }
}
